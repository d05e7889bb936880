"""Kernels of any size, in PTX, for measuring how compile time grows."""

import random
from collections.abc import Callable

HEADER = """.version 8.0
.target sm_90
.address_size 64
.visible .entry synthetic(.param .u64 in, .param .u64 out, .param .u32 trips)
{
.reg .pred %p;
.reg .b32 %thread, %i, %trips, %k, %own, %other;
.reg .b64 %in, %out, %offset;
.reg .f32 %t, %f<8>;
.shared .align 4 .b8 tile[1024];
ld.param.u64 %in, [in];
ld.param.u64 %out, [out];
ld.param.u32 %trips, [trips];
cvta.to.global.u64 %in, %in;
cvta.to.global.u64 %out, %out;
mov.u32 %thread, %tid.x;
mov.u32 %i, %ctaid.x;
mad.lo.s32 %i, %i, 256, %thread;
mul.wide.s32 %offset, %i, 4;
add.s64 %in, %in, %offset;
add.s64 %out, %out, %offset;
mov.u32 %k, tile;
mad.lo.s32 %own, %thread, 4, %k;
xor.b32 %other, %thread, 33;
mad.lo.s32 %other, %other, 4, %k;"""
VALUES = 8


def arithmetic(rng: random.Random, count: int) -> list[str]:
    """Each result feeds the next, so that nothing is dead."""
    lines = [f"ld.global.f32 %t, [%in+{4 * rng.randrange(60000)}];"]
    for _ in range(count):
        target, source = rng.sample(range(VALUES), 2)
        forms = (f"fma.rn.f32 %f{target}, %f{target}, %t, %f{source};", f"sub.f32 %f{target}, %f{target}, %f{source};")
        lines.append(rng.choice(forms))
    return lines


def straight(rng: random.Random, _label: str) -> list[str]:
    return arithmetic(rng, 9)


def branches(rng: random.Random, label: str) -> list[str]:
    test = [f"setp.lt.f32 %p, %f{rng.randrange(VALUES)}, %t;", f"@%p bra {label};"]
    return [*arithmetic(rng, 6), *test, *arithmetic(rng, 10), f"{label}:"]


def barrier_loops(rng: random.Random, label: str) -> list[str]:
    value = f"%f{rng.randrange(VALUES)}"
    exchange = [f"st.shared.f32 [%own], {value};", "bar.sync 0;", f"ld.shared.f32 {value}, [%other];", "bar.sync 0;"]
    repeat = ["add.s32 %k, %k, 1;", "setp.lt.s32 %p, %k, %trips;", f"@%p bra {label};"]
    return ["mov.u32 %k, 0;", f"{label}:", *arithmetic(rng, 90), *exchange, *repeat]


SHAPES: dict[str, Callable[[random.Random, str], list[str]]] = {
    "straight line": straight,
    "divergent branches": branches,
    "loops with barriers": barrier_loops,
}


def kernel_text(shape: str, instructions: int) -> str:
    rng = random.Random(0)
    body = [f"ld.global.f32 %f{i}, [%in+{4 * i}];" for i in range(VALUES)]
    count = 0
    while count < instructions:
        piece = SHAPES[shape](rng, f"$L{count}")
        count += sum(line.endswith(";") for line in piece)
        body += piece
    body += [f"add.f32 %f0, %f0, %f{i};" for i in range(1, VALUES)]
    return "\n".join([HEADER, *body, "st.global.f32 [%out], %f0;", "ret;", "}", ""])
