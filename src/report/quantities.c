#include "report/quantities.h"

#include "base/bits.h"
#include "report/report.h"

#include <math.h>

static const char *grouped(Arena *arena, double whole) {
    if (fabs(whole) < 1000) return arena_format(arena, "%.0f", whole);
    return arena_format(arena, "%s,%03.0f", grouped(arena, trunc(whole / 1000)), fabs(fmod(whole, 1000)));
}

const char *format_number(Arena *arena, double number) {
    double size = fabs(number);
    if (!(size < 1e15)) return arena_format(arena, "%.3g", number);
    return size >= 99.95 ? grouped(arena, round(number)) : arena_format(arena, "%.*f", size >= 9.995 ? 1 : 2, number);
}

const char *format_time(Arena *arena, double microseconds) {
    double size = fabs(microseconds), unit = size >= 999500 ? 1e6 : size >= 999.5 ? 1e3 : 1;
    if (size < 0.005) return "0";
    return arena_format(arena, "%s %s", format_number(arena, microseconds / unit),
                        unit == 1     ? "us"
                        : unit == 1e3 ? "ms"
                                      : "s");
}

const char *format_bytes(Arena *arena, double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    unsigned unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1024;
    return arena_format(arena, "%s %s", bytes == floor(bytes) ? grouped(arena, bytes) : format_number(arena, bytes),
                        units[unit]);
}

const char *format_count(Arena *arena, double count, const char *one, const char *many) {
    return arena_format(arena, "%s%s%s", grouped(arena, count), *one ? " " : "", count == 1 ? one : many);
}
