/* Figures as people read them, to three digits. */
#pragma once

#include "base/arena.h"

const char *format_number(Arena *arena, double number);
const char *format_time(Arena *arena, double microseconds);
const char *format_bytes(Arena *arena, double bytes);

/* Such as "1 launch" or "12,000 launches". */
const char *format_count(Arena *arena, double count, const char *one, const char *many);
