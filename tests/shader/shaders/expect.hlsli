// A shader that checks itself appends the line of each expectation that fails, and counts those that were tried.
AppendStructuredBuffer<uint> failures;
RWStructuredBuffer<uint> tried;
uint zero; // set at run time, so that no compiler can fold what is computed from it

void expect_at(uint line_number, bool holds) {
    InterlockedAdd(tried[0], 1);
    if (!holds) failures.Append(line_number);
}

#define EXPECT(found, wanted) expect_at(__LINE__, all((found) == (wanted)))
#define NEAR(found, wanted) expect_at(__LINE__, all(abs((found) - (wanted)) < 1e-5))
#define U(x) (uint(x) + zero)
#define I(x) (int(x) + int(zero))
#define F(x) asfloat(asuint(float(x)) + zero)
