/* The path tracer, on scenes whose answers are known. */
#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 48, PIXELS = SIDE * SIDE };

static double light_of(uint8_t byte) {
    return byte < 11 ? byte / 255.0 / 12.92 : pow((byte / 255.0 + 0.055) / 1.055, 2.4);
}

/* No lights, and the same sky all around. */
static RenderView furnace(const RenderScene *scene, float sky, uint32_t samples) {
    RenderView view = render_frame_scene(scene, SIDE, SIDE, (RenderFraming){30, 20, 35, 1});
    memset(view.lights, 0, sizeof view.lights);
    for (int i = 0; i < 3; i++) view.sky[i] = view.ground[i] = sky;
    view.traces_rays = true;
    view.samples = samples;
    view.bounces = 1000;
    return view;
}

static double mean_light(const uint8_t *rgba) {
    double sum = 0, count = 0;
    for (int i = 0; i < PIXELS; i++)
        if (rgba[4 * i + 3] == 255) sum += light_of(rgba[4 * i]), count++;
    assert_true(count > PIXELS / 5.0);
    return sum / count;
}

static RenderMaterial made_of(float grey, float metallic, float roughness, float transmission) {
    RenderMaterial material = render_plain_material();
    material.colour[0] = material.colour[1] = material.colour[2] = grey;
    material.metallic = metallic;
    material.roughness = roughness;
    material.transmission = transmission;
    return material;
}

/* A white thing under an even sky cannot be told from the sky, whatever its shape and finish. 188 is a half in sRGB. */
static void white_furnace(void **state) {
    (void)state;
    RenderMesh knot = make_grid(trefoil_knot, 60, 10);
    const RenderMaterial whites[] = {made_of(1, 0, 1, 0),    made_of(1, 0, 0.2F, 0), made_of(1, 1, 0, 0),
                                     made_of(1, 1, 0.9F, 0), made_of(1, 0, 0, 1),    made_of(1, 0.3F, 0.5F, 0.5F)};
    for (size_t kind = 0; kind < sizeof whites / sizeof *whites; kind++) {
        RenderScene scene = scene_of(&knot, &whites[kind]);
        RenderView view = furnace(&scene, 0.5F, 16);
        const uint8_t *rgba = draw(NULL, &scene, &view);
        assert_float_equal(mean_light(rgba), 0.5, 0.004);
        int astray = 0; /* rounding can trap a rare path in a crease */
        for (int i = 0; i < PIXELS; i++) astray += rgba[4 * i + 3] && abs(rgba[4 * i] - 188) > 1;
        assert_in_range(astray, 0, 2);
    }
}

/* Inside a shell that glows by E and reflects R, the light is E / (1 - R). One ray that slipped out would darken it. */
static void closed_furnace(void **state) {
    (void)state;
    RenderMesh ball = make_grid(unit_sphere, 40, 20);
    RenderMaterial material = made_of(0.8F, 1, 0, 0);
    material.emission[0] = 0.1F;
    RenderScene scene = scene_of(&ball, &material);
    RenderView view = furnace(&scene, 0, 32);
    view.camera = (RenderCamera){{0.1F, 0, 0}, {0, 1, 0.2F}, {0, 0, 1}, 90, 0, 0.01F, 10};
    assert_float_equal(mean_light(draw(NULL, &scene, &view)), 0.1 / (1 - 0.8), 0.005);

    material = made_of(1, 0, 1, 0);
    view.sky[0] = view.ground[0] = 1000;
    view.bounces = 8;
    view.samples = 8;
    assert_true(mean_light(draw(NULL, &scene, &view)) == 0);
}

static const RenderObject ground = {0, 0, {{8, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 8, 0}}};

static RenderView from_above(const RenderScene *scene) {
    RenderView view = furnace(scene, 0, 16);
    view.camera = (RenderCamera){{0, 20, 0}, {0, 0, 0}, {0, 0, -1}, 0, 12, 1, 100};
    return view;
}

/* A roof over x from -1 to 1, at a height of 3, in a light 45 degrees from the left, darkens x from 2 to 4. */
static void shadows_fall_where_they_should(void **state) {
    (void)state;
    RenderMesh square = make_grid(flat_ground, 1, 1);
    RenderMaterial materials[] = {made_of(0.5F, 0, 1, 0), made_of(0, 0, 1, 0)};
    RenderObject objects[] = {ground, {0, 1, {{1, 0, 0, 0}, {0, 1, 0, 3}, {0, 0, 8, 0}}}};
    RenderScene scene = {&square, NULL, materials, objects, 1, 0, 2, 2};
    RenderView view = from_above(&scene);
    view.lights[0] = (RenderLight){{-1, 1, 0}, {1, 1, 1}};
    view.bounces = 0;
    for (int is_veil = 0; is_veil < 2; is_veil++) {
        materials[1].alpha = is_veil ? RENDER_BLENDED : RENDER_OPAQUE;
        materials[1].colour[3] = 0.75F;
        const uint8_t *row = draw(NULL, &scene, &view) + 4 * SIDE * (SIDE / 2);
        for (int x = 28; x < SIDE; x++)
            assert_float_equal(light_of(row[4 * x]), (x >= 32 && x < 40 ? 0.25 * is_veil : 1) * 0.5 * sqrt(0.5), 0.008);
    }
}

/* The ground glows from a coordinate on, and gives the first column that sees it. */
static int first_glowing_column(RenderMaterial material, RenderObject first, RenderObject second, RenderObject glow,
                                double *light) {
    RenderMesh square = make_grid(flat_ground, 1, 1);
    RenderMaterial materials[] = {made_of(1, 0, 1, 0), material};
    materials[0].is_unlit = true;
    RenderScene scene = {&square, NULL, materials, (RenderObject[]){glow, first, second}, 1, 0, 2, 3};
    RenderView view = from_above(&scene);
    view.samples = 64;
    const uint8_t *row = draw(NULL, &scene, &view) + 4 * SIDE * (SIDE / 2);
    int x = 0;
    while (x < SIDE - 8 && light_of(row[4 * x]) < 0.45) x++;
    *light = 0;
    for (int i = 2; i < 8; i++) *light += light_of(row[4 * (x + i)]) / 6;
    return x;
}

/* A sheet through (0, height, 0) that rises to the right at 45 degrees. */
static RenderObject slope(float height) {
    return (RenderObject){0, 1, {{9, 0, 0, 0}, {9, 1, 0, height}, {0, 0, 9, 0}}};
}

static void glass_refracts_and_mirrors_reflect(void **state) {
    (void)state;
    /* A slab of thickness t moves a ray by t sin(i - r) / cos r, and Fresnel's equations pass 90% at 45 degrees. */
    double incidence = M_PI / 4, refraction = asin(sin(incidence) / 1.5), light;
    double shift = 6 * sqrt(0.5) * sin(incidence - refraction) / cos(refraction);
    RenderObject below = {0, 0, {{8, 0, 0, 8}, {0, 1, 0, -20}, {0, 0, 8, 0}}};
    int column = first_glowing_column(made_of(1, 0, 0, 1), slope(6), slope(0), below, &light);
    assert_int_equal(column, lround((6 - shift) * SIDE / 12));
    assert_float_equal(light, 0.9, 0.03);

    /* The mirror turns the view to the left, where a wall glows from a height of 2 up. */
    RenderObject wall = {0, 0, {{0, 1, 0, -20}, {8, 0, 0, 10}, {0, 0, 8, 0}}};
    assert_int_equal(first_glowing_column(made_of(0.6F, 1, 0, 0), slope(0), slope(-1), wall, &light),
                     (6 + 2) * SIDE / 12);
    assert_float_equal(light, 0.6, 0.01);
}

/* On a convex thing the rasteriser's lighting leaves out only the coat's reflection of the sky at its rim. */
static void rays_and_raster_see_the_same(void **state) {
    (void)state;
    RenderMesh ball = make_grid(unit_sphere, 64, 32);
    RenderTexture cells = make_cells(64);
    RenderMaterial material = made_of(0.8F, 0, 1, 0);
    material.maps[RENDER_MAP_COLOUR] = &cells;
    RenderScene scene = scene_of(&ball, &material);
    RenderView view = render_frame_scene(&scene, SIDE, SIDE, (RenderFraming){30, 20, 35, 1});
    view.camera.target[0] = 0.2F;
    view.samples = 32;
    uint8_t raster[4 * PIXELS];
    memcpy(raster, draw(NULL, &scene, &view), sizeof raster);
    view.traces_rays = true;
    const uint8_t *rays = draw(NULL, &scene, &view);
    for (int i = 0; i < PIXELS; i++) assert_true(abs(rays[4 * i + 3] - raster[4 * i + 3]) <= 32);
    assert_float_equal(mean_light(rays) / mean_light(raster), 1, 0.05);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(white_furnace),
        cmocka_unit_test(closed_furnace),
        cmocka_unit_test(shadows_fall_where_they_should),
        cmocka_unit_test(glass_refracts_and_mirrors_reflect),
        cmocka_unit_test(rays_and_raster_see_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, destroy_renderers);
}
