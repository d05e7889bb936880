/* Which pixels are drawn, where arithmetic gives the answer: the fill rule, shared edges, order and odd triangles. */
#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 250, HEIGHT = 186, PIXELS = WIDTH * HEIGHT };

/* One layer of it has an alpha of 102, and two have 163. */
static RenderMaterial veil(void) {
    RenderMaterial material = render_plain_material();
    material.alpha = RENDER_BLENDED;
    material.colour[3] = 0.4F;
    material.is_unlit = true;
    return material;
}

/* Looks down on the ground, with x and z as the coordinates of the window. */
static RenderView from_above(uint32_t width, uint32_t height) {
    float x = (float)width / 2, z = (float)height / 2;
    return (RenderView){.width = width,
                        .height = height,
                        .samples = 1,
                        .radius = 1,
                        .camera = {{x, 500, z}, {x, 0, z}, {0, 0, -1}, 0, (float)height, 1, 1000}};
}

static RenderVertex at(float x, float z) { return (RenderVertex){.position = {x, 0, z}, .colour = {1, 1, 1, 1}}; }

static void assert_alpha_everywhere(const uint8_t *rgba, uint32_t pixels, int alpha) {
    for (uint32_t i = 0; i < pixels; i++)
        if (rgba[4 * i + 3] != alpha) fail_msg("pixel %u has an alpha of %d, not %d", i, rgba[4 * i + 3], alpha);
}

/* A square whose edges and diagonal all pass through the centres of pixels, as in Direct3D's statement of the rule. */
static void top_and_left_edges_own_their_pixels(void **state) {
    (void)state;
    RenderVertex vertices[] = {at(0.5F, 0.5F), at(5.5F, 0.5F), at(5.5F, 5.5F), at(0.5F, 5.5F)};
    const RenderFace faces[] = {{{0, 1, 2, RENDER_NO_CORNER}},
                                {{2, 1, 0, RENDER_NO_CORNER}},
                                {{3, 0, 2, RENDER_NO_CORNER}},
                                {{2, 0, 3, RENDER_NO_CORNER}}};
    RenderMaterial material = render_plain_material();
    RenderView view = from_above(8, 8);
    for (int face = 0; face < 4; face++) {
        RenderMesh mesh = {vertices, &faces[face], 4, 1};
        RenderScene scene = scene_of(&mesh, &material);
        const uint8_t *rgba = draw(NULL, &scene, &view);
        for (int y = 0; y < 8; y++)
            for (int x = 0; x < 8; x++)
                assert_int_equal(rgba[4 * (8 * y + x) + 3], x < 5 && y < 5 && (x >= y) == (face < 2) ? 255 : 0);
    }
}

/* On half pixels, so that many edges and vertices fall exactly on centres. */
static void shaken_ground(double u, double v, RenderVertex *vertex) {
    vertex->position[0] = (float)round(2 * (u * (WIDTH + 20) - 10 + 2 * next_random())) / 2;
    vertex->position[2] = (float)round(2 * (v * (HEIGHT + 20) - 10 + 2 * next_random())) / 2;
}

static void assert_covered_once(const char *shaders, const RenderMesh *mesh, const RenderView *view) {
    RenderMaterial material = veil();
    RenderScene scene = scene_of(mesh, &material);
    assert_alpha_everywhere(draw(shaders, &scene, view), PIXELS, 102);
    material.alpha = RENDER_OPAQUE;
    assert_alpha_everywhere(draw(shaders, &scene, view), PIXELS, 255);
}

static void shared_edges_cover_each_pixel_once(void **state) {
    (void)state;
    RenderView view = from_above(WIDTH, HEIGHT);
    for (uint32_t cells = 1; cells < 40; cells = 3 * cells + 1) {
        RenderMesh mesh = make_grid(shaken_ground, cells, cells);
        assert_covered_once(NULL, &mesh, &view);
    }
}

/* From just inside a coarse ball, faces pass behind the camera and far beyond the guard band. */
static void clipped_edges_cover_each_pixel_once(void **state) {
    (void)state;
    RenderMesh ball = make_grid(unit_sphere, 4, 2);
    for (int i = 0; i < 12; i++) {
        RenderView view = from_above(WIDTH, HEIGHT);
        view.camera = (RenderCamera){{0.33F, 0.33F, 0.33F}, {0}, {0, 1, 0}, i % 2 ? 120 : 2, 0, 1e-4F, 10};
        for (int axis = 0; axis < 3; axis++) view.camera.target[axis] = (float)(2 * next_random() - 0.6);
        assert_covered_once(NULL, &ball, &view);
    }
}

/* The points leap about in height, which a parallel view from above does not see, and a slanted one does. */
static void rough_ground(double u, double v, RenderVertex *vertex) {
    *vertex =
        at((float)(u * 1.3 * WIDTH - 30.3 + 8 * next_random()), (float)(v * 1.4 * HEIGHT - 30.3 + 8 * next_random()));
    vertex->normal[1] = 1;
    vertex->custom[0] = 0.1F;
}

static void patches_leave_no_cracks(void **state) {
    (void)state;
    RenderMesh quads = make_grid(rough_ground, 6, 4), triangles = split_quads(quads);
    RenderMaterial opaque = render_plain_material();
    for (int shape = 0; shape < 2; shape++) {
        RenderView view = from_above(WIDTH, HEIGHT);
        const RenderMesh *mesh = shape ? &triangles : &quads;
        for (int level = 0; level <= 4; level++) {
            view.time = (float)level;
            assert_covered_once("ragged", mesh, &view);
        }
        RenderScene scene = scene_of(mesh, &opaque);
        view.time = 0;
        view.camera.eye[0] += 300;
        view.camera.height *= 0.8F;
        assert_alpha_everywhere(draw("ragged", &scene, &view), PIXELS, 255);
    }
}

static void a_level_of_zero_drops_a_patch(void **state) {
    (void)state;
    RenderVertex vertices[] = {at(0, 0), at(0, 8), at(4, 8), at(4, 0), at(8, 8), at(8, 0)};
    RenderMesh mesh = {vertices, (RenderFace[]){{{0, 1, 2, 3}}, {{3, 2, 4, 5}}}, 6, 2};
    RenderMaterial material = render_plain_material();
    RenderScene scene = scene_of(&mesh, &material);
    RenderView view = from_above(8, 8);
    view.time = -1;
    const uint8_t *rgba = draw("ragged", &scene, &view);
    for (int i = 0; i < 64; i++) assert_int_equal(rgba[4 * i + 3], i % 8 < 4 ? 255 : 0);
}

static int to_byte(double light) { return (int)lround(255 * (1.055 * pow(light, 1 / 2.4) - 0.055)); }

/* More layers than a tile takes at once, of all sizes and at any depths. */
static void blending_follows_the_order_of_drawing(void **state) {
    (void)state;
    enum { LAYERS = 700 };
    static RenderVertex vertices[3 * LAYERS];
    static RenderFace faces[LAYERS];
    double light = 0;
    RenderMaterial material = veil();
    RenderView view = from_above(WIDTH, HEIGHT);
    view.background[3] = 1;
    for (uint32_t i = 0; i < LAYERS; i++) {
        float reach = (float)pow(1e5, next_random()) + 2, red = (float)next_random(), height = (float)next_random();
        RenderVertex *v = &vertices[3 * i];
        v[0] = at(100 - reach, 100 - reach), v[1] = at(100, 100 + reach), v[2] = at(101 + reach, 100 - reach);
        for (int corner = 0; corner < 3; corner++) v[corner].colour[0] = red, v[corner].position[1] = height;
        faces[i] = (RenderFace){{3 * i, 3 * i + 1, 3 * i + 2, RENDER_NO_CORNER}};
        light = 0.4 * red + 0.6 * light;
        if (i % 100 != 99) continue;
        RenderMesh mesh = {vertices, faces, 3 * (i + 1), i + 1};
        RenderScene scene = scene_of(&mesh, &material);
        assert_in_range(draw(NULL, &scene, &view)[4 * (100 * WIDTH + 100)], to_byte(light) - 1, to_byte(light) + 1);
    }
}

static void the_first_of_equal_depths_wins(void **state) {
    (void)state;
    RenderMesh mesh = make_grid(shaken_ground, 3, 3);
    RenderMaterial materials[] = {render_plain_material(), render_plain_material()};
    materials[0].is_unlit = true;
    RenderObject objects[50];
    for (int i = 0; i < 50; i++) objects[i] = render_plain_object(0, i > 0);
    RenderScene scene = {&mesh, NULL, materials, objects, 1, 0, 2, 50};
    RenderView view = from_above(WIDTH, HEIGHT);
    const uint8_t *rgba = draw(NULL, &scene, &view);
    for (int i = 0; i < 4 * PIXELS; i++) assert_int_equal(rgba[i], 255);
}

static void odd_triangles_do_no_harm(void **state) {
    (void)state;
    enum { COUNT = 600 };
    static const float odd[] = {0, 1, 1, 50, -50, 1e-30F, 1e10F, -1e10F, 3e38F, -3e38F, INFINITY, NAN};
    static RenderVertex vertices[3 * COUNT];
    static RenderFace faces[COUNT];
    for (uint32_t i = 0; i < 3 * COUNT; i++) {
        vertices[i] = at(0, 0);
        for (int axis = 0; axis < 3; axis++) vertices[i].position[axis] = odd[(int)(pow(next_random(), 2) * 12)];
        vertices[i].uv[0] = vertices[i].normal[0] = odd[i % 12];
        faces[i / 3] = (RenderFace){{i / 3 * 3, i / 3 * 3 + 1, i, RENDER_NO_CORNER}};
    }
    RenderTexture cells = make_cells(5);
    RenderMesh meshes[] = {{vertices, faces, 3 * COUNT, COUNT}, make_grid(unit_sphere, 8, 4)};
    RenderMaterial materials[] = {render_plain_material(), veil(), render_plain_material()};
    materials[0].maps[RENDER_MAP_COLOUR] = &cells;
    materials[2].is_unlit = true;
    /* The camera is inside a small white ball, which must hide them all. */
    RenderObject objects[] = {{1, 2, {{0.1F, 0, 0, 3.3F}, {0, 0.1F, 0, 7.7F}, {0, 0, 0.1F, 19.1F}}},
                              render_plain_object(0, 0),
                              render_plain_object(0, 1)};
    RenderScene scene = {meshes, &cells, materials, objects, 2, 1, 3, 3};
    RenderView view = from_above(64, 48);
    view.camera = (RenderCamera){{3.3F, 7.7F, 19.1F}, {0}, {0, 1, 0}, 90, 0, 0.01F, 1e6F};
    for (int rays = 0; rays < 2; rays++) {
        view.traces_rays = rays;
        assert_alpha_everywhere(draw(NULL, &scene, &view), 64 * 48, 255);
    }
    scene.objects++, scene.object_count--;
    view.traces_rays = false;
    draw(NULL, &scene, &view);
}

static void assert_refused(Renderer *renderer, bool succeeded, const char *words) {
    assert_false(succeeded);
    if (!strstr(render_error(renderer), words)) fail_msg("`%s` lacks `%s`", render_error(renderer), words);
}

static void mistakes_are_named(void **state) {
    (void)state;
    Renderer *renderer = renderer_for(NULL);
    RenderVertex vertices[] = {at(-1e5F, -1e5F), at(0, 1e5F), at(1e5F, -1e5F)};
    RenderMesh mesh = {vertices, (RenderFace[]){{{0, 1, 3, RENDER_NO_CORNER}}}, 3, 1};
    RenderMaterial material = render_plain_material();
    RenderScene scene = scene_of(&mesh, &material);
    assert_refused(renderer, render_set_scene(renderer, &scene), "names vertex 3");
    RenderView view = from_above(0, 8);
    assert_refused(renderer, render_draw(renderer, &view), "not 0x8");
    assert_refused(renderer, render_read(renderer, (uint8_t[4]){0}), "no image");
    view = from_above(8, 8);
    assert_alpha_everywhere(draw(NULL, &(RenderScene){0}, &view), 64, 0);
    view.camera.eye[1] = 0;
    assert_refused(renderer, render_draw(renderer, &view), "eye and target");

    /* Work that would take hours is refused at once. */
    static RenderFace faces[40000];
    for (int i = 0; i < 40000; i++) faces[i] = (RenderFace){{0, 1, 2, RENDER_NO_CORNER}};
    mesh = (RenderMesh){vertices, faces, 3, 40000};
    view = from_above(4096, 4096);
    assert_true(render_set_scene(renderer, &scene));
    assert_refused(renderer, render_draw(renderer, &view), "times over");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(top_and_left_edges_own_their_pixels),
        cmocka_unit_test(shared_edges_cover_each_pixel_once),
        cmocka_unit_test(clipped_edges_cover_each_pixel_once),
        cmocka_unit_test(patches_leave_no_cracks),
        cmocka_unit_test(a_level_of_zero_drops_a_patch),
        cmocka_unit_test(blending_follows_the_order_of_drawing),
        cmocka_unit_test(the_first_of_equal_depths_wins),
        cmocka_unit_test(odd_triangles_do_no_harm),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, destroy_renderers);
}
