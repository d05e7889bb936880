"""Built-ins against the specification's definitions, computed here in Python."""

import math
import random
import struct
import unittest
from array import array
from fractions import Fraction

from host import CODES, INTEGERS, Program, zeros

COUNT = 96


def bits(kind):
    return 8 * array(CODES[kind]).itemsize


def limits(kind):
    return (0, 2 ** bits(kind) - 1) if kind[0] == "u" else (-(2 ** (bits(kind) - 1)), 2 ** (bits(kind) - 1) - 1)


def wrap(kind, value):
    return (value - limits(kind)[0]) % 2 ** bits(kind) + limits(kind)[0]


def saturate(kind, value):
    return max(limits(kind)[0], min(value, limits(kind)[1]))


def integers(kind, seed):
    draw, (least, most) = random.Random(seed), limits(kind)
    edges = [least, most, 0, 1, most - 1, least + 1]
    return array(
        CODES[kind],
        [
            draw.choice(
                [
                    *edges,
                    *(wrap(kind, draw.getrandbits(bits(kind))) >> shift for shift in (0, 0, 1, 3, 5, bits(kind) // 2)),
                ]
            )
            for _ in range(COUNT)
        ],
    )


def reals(kind, low, high, seed):
    draw = random.Random(seed)
    return array(CODES[kind], [draw.uniform(low, high) for _ in range(COUNT)])


def evaluate(kind, result_kind, expressions, *inputs, width=""):
    """The values of each expression of x, y and z, on `width` elements at a time."""
    load = (lambda name: f"vload{width}(i, {name})") if width else (lambda name: f"{name}[i]")
    names = "xyz"[: len(inputs)]
    lines = [f"kernel void k(global {result_kind} *out, {', '.join(f'global {kind} *{n}s' for n in names)}) {{"]
    lines += ["int i = get_global_id(0);", *(f"{kind}{width} {name} = {load(name + 's')}, t{name};" for name in names)]
    for row, expression in enumerate(expressions):
        value, place = f"as_{result_kind}{width}({expression})", f"(out + {row * COUNT})"
        lines.append(f"vstore{width}({value}, i, {place});" if width else f"{place}[i] = {expression};")
    out = zeros(result_kind, COUNT * len(expressions))
    Program("\n".join([*lines, "}"])).run("k", [COUNT // int(width or 1)], out, *inputs)
    return {expression: out[row * COUNT : (row + 1) * COUNT] for row, expression in enumerate(expressions)}


def rounded(value, digits, mode, least_exponent=-2000):
    """To a float of so many significant bits."""
    if not value:
        return 0.0
    exponent = abs(int(value)).bit_length() if isinstance(value, int) else math.frexp(value)[1]
    unit = Fraction(2) ** (max(exponent, least_exponent) - digits)
    return float(ROUNDINGS[mode](Fraction(value) / unit) * unit)


ROUNDINGS = {"rte": round, "rtz": math.trunc, "rtp": math.ceil, "rtn": math.floor}

# The reference, the range of the arguments, and the error allowed in units of the last place (section 7.4).
MATH = {
    "acos(x)": (math.acos, -1, 1, 4),
    "acosh(x)": (math.acosh, 1, 50, 4),
    "acospi(x)": (lambda x: math.acos(x) / math.pi, -1, 1, 5),
    "asin(x)": (math.asin, -1, 1, 4),
    "asinh(x)": (math.asinh, -9, 9, 4),
    "asinpi(x)": (lambda x: math.asin(x) / math.pi, -1, 1, 5),
    "atan(x)": (math.atan, -9, 9, 5),
    "atan2(x, y)": (math.atan2, -9, 9, 6),
    "atan2pi(x, y)": (lambda x, y: math.atan2(x, y) / math.pi, -9, 9, 6),
    "atanh(x)": (math.atanh, -0.99, 0.99, 5),
    "atanpi(x)": (lambda x: math.atan(x) / math.pi, -9, 9, 5),
    "cbrt(x)": (lambda x: x ** (1 / 3), 0.1, 9, 2),
    "ceil(x)": (math.ceil, -9, 9, 0),
    "copysign(x, y)": (math.copysign, -9, 9, 0),
    "cos(x)": (math.cos, -1e6, 1e6, 4),
    "cosh(x)": (math.cosh, -9, 9, 4),
    "cospi(x)": (lambda x: math.cos(math.pi * x), -0.3, 0.3, 4),
    "erf(x)": (math.erf, -3, 3, 16),
    "erfc(x)": (math.erfc, -3, 3, 16),
    "exp(x)": (math.exp, -80, 80, 3),
    "exp10(x)": (lambda x: 10**x, -30, 30, 3),
    "exp2(x)": (lambda x: 2**x, -99, 99, 3),
    "expm1(x)": (math.expm1, -1, 1, 3),
    "fdim(x, y)": (lambda x, y: max(x - y, 0), -9, 9, 0.5),
    "floor(x)": (math.floor, -9, 9, 0),
    "fmax(x, y)": (max, -9, 9, 0),
    "fmod(x, y)": (math.fmod, -99, 99, 0),
    "fract(x, &tx)": (lambda x: x - math.floor(x), 1, 99, 0),
    "hypot(x, y)": (math.hypot, -9, 9, 4),
    "ldexp(x, 7)": (lambda x: 128 * x, -9, 9, 0),
    "lgamma(x)": (math.lgamma, 4, 50, 16),
    "log(x)": (math.log, 0, 99, 3),
    "log10(x)": (math.log10, 0, 99, 3),
    "log1p(x)": (math.log1p, -0.9, 1, 2),
    "log2(x)": (math.log2, 0, 99, 3),
    "logb(x)": (lambda x: math.frexp(x)[1] - 1, -99, 99, 0),
    "maxmag(x, y)": (lambda x, y: max(x, y, key=abs), -9, 9, 0),
    "modf(x, &tx)": (lambda x: math.modf(x)[0], -9, 9, 0),
    "pow(x, y)": (math.pow, 0.1, 9, 16),
    "powr(x, y)": (math.pow, 0.1, 9, 16),
    "remainder(x, y)": (math.remainder, -99, 99, 0),
    "rint(x)": (round, -9, 9, 0),
    "round(x)": (lambda x: math.copysign(math.floor(abs(x) + 0.5), x), -9, 9, 0),
    "rsqrt(x)": (lambda x: x**-0.5, 0, 99, 2),
    "sin(x)": (math.sin, -1e6, 1e6, 4),
    "sincos(x, &tx)": (math.sin, -9, 9, 4),
    "(sincos(x, &tx), tx)": (math.cos, -9, 9, 4),
    "sinh(x)": (math.sinh, -9, 9, 4),
    "sinpi(x)": (lambda x: math.sin(math.pi * x), -0.5, 0.5, 4),
    "sqrt(x)": (math.sqrt, 0, 99, 0.5),
    "tan(x)": (math.tan, -9, 9, 5),
    "tanh(x)": (math.tanh, -3, 3, 5),
    "tanpi(x)": (lambda x: math.tan(math.pi * x), -0.3, 0.3, 6),
    "tgamma(x)": (math.gamma, 0.1, 20, 16),
    "x / y": (lambda x, y: x / y, -9, 9, 0.5),
}
FAST = {
    "cos(x)": math.cos,
    "divide(x, y)": lambda x, y: x / y,
    "exp(x)": math.exp,
    "exp10(x)": lambda x: 10**x,
    "exp2(x)": lambda x: 2**x,
    "log(x)": math.log,
    "log10(x)": math.log10,
    "log2(x)": math.log2,
    "powr(x, y)": math.pow,
    "recip(x)": lambda x: 1 / x,
    "rsqrt(x)": lambda x: x**-0.5,
    "sin(x)": math.sin,
    "sqrt(x)": math.sqrt,
    "tan(x)": math.tan,
}


class Values(unittest.TestCase):
    def test_math(self):
        for kind, width, digits in (("float", "3", 24), ("double", "", 53)):
            xs, ys = (
                sum((reals(kind, low, high, seed) for _, low, high, _ in MATH.values()), zeros(kind, 0))
                for seed in (1, 2)
            )
            own_inputs = [
                f"(x = {load(width, 'xs', row)}, y = {load(width, 'ys', row)}, {call})" for row, call in enumerate(MATH)
            ]
            results = evaluate(kind, kind, own_inputs, xs, ys, width=width).values()
            for row, (call, found) in enumerate(zip(MATH, results, strict=True)):
                reference, _, _, allowed = MATH[call]
                allowed += 2 if kind == "double" and allowed >= 1 else 0  # the reference's own error
                for i, value in enumerate(found):
                    expected = reference(*[xs[row * COUNT + i], ys[row * COUNT + i]][: 1 + ("y" in call)])
                    self.assertLessEqual(
                        abs(value - expected),
                        allowed * 2.0 ** (math.frexp(expected)[1] - digits),
                        (kind, call, value, expected),
                    )

    def test_powers_at_their_edges(self):
        inf, nan = math.inf, math.nan
        for call, cases in {
            "powr(x, y)": [(-1, 2, nan), (0, 0, nan), (inf, 0, nan), (1, inf, nan), (1, nan, nan), (-0.0, -3, inf)],
            "pown(x, (int)y)": [(nan, 0, 1), (-3, 3, -27), (-2, -5, -1 / 32), (-0.0, -1, -inf), (-1, -(2**31), 1)],
            "pown(x, (int)y + 1)": [(-1, 2**24, -1), (-1, 2**30, -1)],
        }.items():
            xs, ys, expected = zip(*(cases * COUNT)[:COUNT], strict=True)
            (found,) = evaluate("float", "float", [call], array("f", xs), array("f", ys)).values()
            self.assertEqual(str(list(found)), str([float(value) for value in expected]), call)

    def test_fast_math(self):
        xs, ys = reals("float", 0.1, 1.4, 1), reals("float", 0.1, 1.4, 2)
        calls = [prefix + call for prefix in ("native_", "half_") for call in FAST]
        for call, found in evaluate("float", "float", calls, xs, ys).items():
            for x, y, value in zip(xs, ys, found, strict=True):
                expected = FAST[call.partition("_")[2]](*[x, y][: 1 + ("y" in call)])
                self.assertAlmostEqual(value, expected, delta=1e-5 * max(abs(expected), 1), msg=call)

    def test_integers(self):
        for kind, width in zip(INTEGERS, ("4", "", "", "2", "", "3", "", ""), strict=True):
            n = bits(kind)
            references = {
                "abs(x)": lambda x, y, z: abs(x),
                "abs_diff(x, y)": lambda x, y, z: abs(x - y),
                "add_sat(x, y)": lambda x, y, z, kind=kind: saturate(kind, x + y),
                "sub_sat(x, y)": lambda x, y, z, kind=kind: saturate(kind, x - y),
                "mad_sat(x, y, z)": lambda x, y, z, kind=kind: saturate(kind, x * y + z),
                "hadd(x, y)": lambda x, y, z: (x + y) >> 1,
                "rhadd(x, y)": lambda x, y, z: (x + y + 1) >> 1,
                "clz(x)": lambda x, y, z, n=n: n - (x % 2**n).bit_length(),
                "popcount(x)": lambda x, y, z, n=n: (x % 2**n).bit_count(),
                "mad_hi(x, y, z)": lambda x, y, z, n=n: (x * y >> n) + z,
                "rotate(x, y)": lambda x, y, z, n=n: x << y % n | x % 2**n >> n - y % n,
                "bitselect(x, y, z)": lambda x, y, z: x & ~z | y & z,
                "min(x, y)": lambda x, y, z: min(x, y),
            }
            inputs = [integers(kind, seed) for seed in range(3)]
            for call, found in evaluate(kind, kind, references, *inputs, width=width).items():
                self.assertEqual(
                    list(found), [wrap(kind, references[call](*xyz)) for xyz in zip(*inputs, strict=True)], (kind, call)
                )

    def test_conversions_to_integers(self):
        draw = random.Random(1)
        values = [
            0.5,
            1.5,
            -0.5,
            -2.5,
            math.inf,
            -math.inf,
            math.nan,
            *(sign * 2.0**n for n in (7, 8, 15, 16, 31, 32, 63, 64) for sign in (1, -1)),
        ]
        values += [draw.uniform(-1, 1) * 2 ** draw.randrange(66) for _ in range(COUNT - len(values))]
        for source in ("float", "double"):
            xs = array(CODES[source], values)
            calls = {f"convert_{kind}_sat_{mode}(x)": (kind, mode) for kind in INTEGERS for mode in ROUNDINGS}
            for call, found in evaluate(source, "long", calls, xs).items():
                kind, mode = calls[call]
                expected = [
                    0 if math.isnan(x) else saturate(kind, x if math.isinf(x) else ROUNDINGS[mode](x)) for x in xs
                ]
                self.assertEqual([wrap(kind, value) for value in found], expected, (source, call))

    def test_conversions_to_floats(self):
        for source in ("int", "uint", "long", "ulong", "double"):
            xs = reals(source, -1e9, 1e9, 1) if source == "double" else integers(source, 1)
            calls = {
                f"convert_{kind}_{mode}(x)": (digits, mode)
                for kind, digits in (("float", 24), ("double", 53))
                for mode in ROUNDINGS
            }
            for call, found in evaluate(source, "double", calls, xs).items():
                self.assertEqual(list(found), [rounded(x, *calls[call]) for x in xs], (source, call))

    def test_halves(self):
        draw = random.Random(1)
        for kind in ("float", "double"):
            xs = array(CODES[kind], [draw.uniform(-1, 1) * 2.0 ** draw.randrange(-26, 15) for _ in range(COUNT)])
            stores = "".join(
                f"vstore_half_{mode}(xs[i], i + {row * COUNT}, out);" for row, mode in enumerate(ROUNDINGS)
            )
            source = f"""kernel void k(global {kind} *xs, global half *out, global float *back) {{
                int i = get_global_id(0); {stores} back[i] = vload_half(i, out); }}"""
            out, back = zeros("ushort", 4 * COUNT), zeros("float", COUNT)
            Program(source).run("k", [COUNT], xs, out, back)
            expected = [rounded(x, 11, mode, -13) for mode in ROUNDINGS for x in xs]
            self.assertEqual(list(struct.unpack(f"{len(out)}e", out)), expected)
            self.assertEqual(list(back), expected[:COUNT])


def load(width, name, row):
    return f"vload{width}(i, {name} + {row * COUNT})" if width else f"{name}[i + {row * COUNT}]"


if __name__ == "__main__":
    unittest.main()
