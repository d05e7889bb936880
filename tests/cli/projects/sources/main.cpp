#include <cstdio>

int sum_of_squares(int count);

int main() {
    int sum = sum_of_squares(10);
    printf("sum %d\n", sum);
    return sum != 385;
}
