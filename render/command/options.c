#include "options.h"

#include "support.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

/* `count` finite numbers, with one of `separators` between each two. */
static bool read_numbers(const char *text, const char *separators, int count, double *numbers) {
    for (int i = 0; i < count; i++) {
        char *end;
        numbers[i] = strtod(text, &end);
        if (end == text || !isfinite(numbers[i]) || (i + 1 == count ? *end : !*end || !strchr(separators, *end)))
            return false;
        text = end + 1;
    }
    return true;
}

static double number_within(const char *option, double low, double high) {
    double number;
    if (!read_numbers(optarg, "", 1, &number) || number < low || number > high)
        stop("--%s takes a number from %.10g to %.10g, not `%s`", option, low, high, optarg);
    return number;
}

static uint32_t count_within(const char *option, uint32_t low, uint32_t high) {
    double number = number_within(option, low, high);
    if (number != floor(number)) stop("--%s takes a whole number, not `%s`", option, optarg);
    return (uint32_t)number;
}

static Vector read_point(const char *option) {
    double n[3];
    if (!read_numbers(optarg, ",", 3, n)) stop("--%s takes a point such as 1,0.5,-2, not `%s`", option, optarg);
    return (Vector){n[0], n[1], n[2]};
}

static void read_size(Options *options) {
    char *end;
    unsigned long width = strtoul(optarg, &end, 10),
                  height = *end == 'x' || *end == 'X' ? strtoul(end + 1, &end, 10) : 0;
    if (*end || width < 1 || height < 1 || width > RENDER_MOST_PIXELS || height > RENDER_MOST_PIXELS)
        stop("--size takes a width and a height from 1 to %d, such as 1920x1080, not `%s`", RENDER_MOST_PIXELS, optarg);
    options->width = width;
    options->height = height;
}

static void read_view(RenderFraming *framing) {
    double angles[2];
    if (!read_numbers(optarg, ",", 2, angles) || fabs(angles[1]) > 90)
        stop("--view takes degrees around and degrees up (from -90 to 90), such as 30,20, not `%s`", optarg);
    framing->azimuth = (float)fmod(angles[0], 360);
    framing->elevation = (float)angles[1];
}

static void read_background(float colour[4]) {
    const char *digits = !strcmp(optarg, "white")         ? "ffffff"
                         : !strcmp(optarg, "black")       ? "000000"
                         : !strcmp(optarg, "transparent") ? "00000000"
                                                          : optarg + (*optarg == '#');
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (digits[length] || (length != 6 && length != 8))
        stop("--background takes a colour such as 203040, 20304080, white, black or transparent, not `%s`", optarg);
    unsigned long bits = length == 6 ? strtoul(digits, NULL, 16) << 8 | 255 : strtoul(digits, NULL, 16);
    for (int i = 0; i < 4; i++) colour[i] = (float)(bits >> (24 - 8 * i) & 255) / 255;
    for (int i = 0; i < 3; i++) colour[i] = linear_light(colour[i]);
}

static int choose(const char *option, const char *listed, const char *const *choices) {
    for (int i = 0; choices[i]; i++)
        if (!strcmp(optarg, choices[i])) return i;
    stop("--%s takes %s, not `%s`", option, listed, optarg);
}

static void take_option(Options *options, int letter, const char *name) {
    switch (letter) {
    case 1:
        if (options->mesh) stop("render takes one mesh, but got %s and %s", options->mesh, optarg);
        options->mesh = optarg;
        break;
    case 'o': options->output = optarg; break;
    case 's': read_size(options); break;
    case 'n': options->samples = count_within(name, 1, RENDER_MOST_SAMPLES); break;
    case 'r': options->traces_rays = true; break;
    case 'b': options->bounces = count_within(name, 0, 1000); break;
    case 'P': options->program = optarg; break;
    case 't': options->time = (float)number_within(name, -1e9, 1e9); break;
    case 'c':
        options->cull = choose(name, "none, back or front", (const char *[]){"none", "back", "front", NULL});
        break;
    case 'v': read_view(&options->framing); break;
    case 'z': options->framing.zoom = (float)number_within(name, 1e-3, 1e3); break;
    case 'e': options->has_eye = true, options->eye = read_point(name); break;
    case 'a': options->has_target = true, options->target = read_point(name); break;
    case 'f': options->framing.field_of_view = (float)number_within(name, 0, 179); break;
    case 'u': options->model.is_z_up = choose(name, "y or z", (const char *[]){"y", "z", NULL}); break;
    case 'B': read_background(options->background); break;
    case 'F': options->has_floor = true; break;
    case 'l': options->light = (float)number_within(name, 0, 1000); break;
    case 'k': options->sky = (float)number_within(name, 0, 1000); break;
    case 'm': options->model.smooths = true; break;
    case 'S': losses_are_failures = true; break;
    default: exit(EXIT_FAILED); /* getopt has said why */
    }
}

Options parse_options(int argc, char **argv) {
    /* `lockstep` has taken --help and --on, and has turned --shaders into --ptx. */
    static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                          {"ptx", required_argument, NULL, 'P'},
#define OPTION(key, name, value, help)                                                                                 \
    {name, _Generic(value, char * : required_argument, default : no_argument), NULL, key},
#include "options.def"
#undef OPTION
                                          {0}};
    Options options = {.width = 1024, .height = 768, .bounces = 12, .framing = {30, 20, 35, 1}, .light = 1, .sky = 1};
    for (int letter, index = 0; (letter = getopt_long(argc, argv, "-o:", known, &index)) != -1;)
        take_option(&options, letter, known[index].name);
    while ((optarg = argv[optind++])) take_option(&options, 1, NULL);
    if (!options.mesh) stop("render needs a mesh; see `lockstep render --help`");
    if (!options.output) stop("render needs a name for the image; add -o IMAGE.png");
    if (!options.samples) options.samples = options.traces_rays ? 16 : 1;
    return options;
}
