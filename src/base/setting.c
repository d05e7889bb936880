#include "base/setting.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

typedef struct {
    const char *names[4];
    double size;
} Unit;

static const Unit time_units[] = {{{"us"}, 1e-6},     {{"ms"}, 1e-3}, {{"s", ""}, 1},
                                  {{"m", "min"}, 60}, {{"h"}, 3600},  {{NULL}, 0}};
static const Unit memory_units[] = {{{"b", ""}, 1},
                                    {{"k", "kb", "kib"}, 0x1p10},
                                    {{"m", "mb", "mib"}, 0x1p20},
                                    {{"g", "gb", "gib"}, 0x1p30},
                                    {{"t", "tb", "tib"}, 0x1p40},
                                    {{NULL}, 0}};

static double parse_quantity(const char *text, const Unit *units) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* the program's may write 1,5 */
    if (!plain) return 0;
    char *end;
    double number = strtod_l(text, &end, plain), size = 0;
    for (end += strspn(end, " "); units->size; units++)
        for (const char *const *name = units->names; *name; name++)
            if (!strcasecmp_l(end, *name, plain)) size = units->size;
    freelocale(plain);
    return number > 0 && number * size < 0x1p63 ? number * size : 0;
}

double parse_seconds(const char *text) { return parse_quantity(text, time_units); }
uint64_t parse_bytes(const char *text) { return (uint64_t)parse_quantity(text, memory_units); }
