/* Counts the steps of each number's Collatz sequence. */
#include "dialect.h"

KERNEL collatz(GLOBAL int *steps, int n) {
    index_t i = GLOBAL_X;
    if (i >= n) return;
    unsigned long value = i + 1;
    int count = 0;
    while (value != 1) {
        if (value % 2 == 0)
            value /= 2;
        else
            value = 3 * value + 1;
        count++;
    }
    steps[i] = count;
}
