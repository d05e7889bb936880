/* The pipeline against OpenGL, on the same scenes: llvmpipe's, or with the argument `gpu` the GPU's own. */
#include "opengl.h"
#include "support.h"

#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 1000, HEIGHT = 700 };

static const RenderFraming usual = {30, 20, 35, 1};

/* Background does not count as agreement. */
static void compare(const char *name, const RenderScene *scene, const RenderView *view, OpenglShaders shaders) {
    static uint8_t theirs[WIDTH * HEIGHT * 4];
    const uint8_t *ours = draw((const char *[]){NULL, "terrain", "explode"}[shaders], scene, view);
    opengl_set_scene(scene, view, shaders, true);
    opengl_draw();
    opengl_read(theirs);
    double part = agreement(ours, theirs, WIDTH * HEIGHT);
    print_message("%-24s %.3f%% of covered pixels are within 2\n", name, 100 * part);
    if (part >= 0.995) return;
    char path[256];
    for (int side = 0; side < 2; side++) {
        snprintf(path, sizeof path, "%s, %s.png", name, side ? "OpenGL" : "lockstep");
        png_image image = {.version = PNG_IMAGE_VERSION, .width = WIDTH, .height = HEIGHT, .format = PNG_FORMAT_RGBA};
        png_image_write_to_file(&image, path, false, side ? theirs : ours, 0, NULL);
    }
    fail_msg("%s differs; both images are in the test's folder", name);
}

static RenderMaterial glossy(float red, float green, float blue, float alpha) {
    RenderMaterial material = render_plain_material();
    memcpy(material.colour, (float[]){red, green, blue, alpha}, sizeof material.colour);
    material.alpha = alpha < 1 ? RENDER_BLENDED : RENDER_OPAQUE;
    material.roughness = 0.4F;
    return material;
}

static RenderMaterial textured(const RenderTexture *texture) {
    RenderMaterial material = glossy(1, 1, 1, 1);
    material.maps[RENDER_MAP_COLOUR] = texture;
    return material;
}

static void lit_and_textured(void **state) {
    (void)state;
    RenderMesh knot = make_grid(trefoil_knot, 200, 25);
    RenderTexture cells = make_cells(256);
    RenderMaterial material = textured(&cells);
    RenderScene scene = scene_of(&knot, &material);
    RenderView view = render_frame_scene(&scene, WIDTH, HEIGHT, usual);
    compare("lit and textured", &scene, &view, OPENGL_STANDARD);
    view.cull = RENDER_CULL_FRONT;
    compare("front faces culled", &scene, &view, OPENGL_STANDARD);
    material.alpha = RENDER_CUT_OUT;
    view.cull = RENDER_CULL_NONE;
    compare("cut out", &scene, &view, OPENGL_STANDARD);
}

static void triangles_smaller_than_pixels(void **state) {
    (void)state;
    RenderMesh knot = make_grid(trefoil_knot, 1200, 150);
    RenderMaterial material = glossy(0.9F, 0.6F, 0.2F, 1);
    material.metallic = 1;
    RenderScene scene = scene_of(&knot, &material);
    RenderView view = render_frame_scene(&scene, WIDTH, HEIGHT, usual);
    view.cull = RENDER_CULL_BACK;
    compare("small triangles", &scene, &view, OPENGL_STANDARD);
}

static void wide_ground(double u, double v, RenderVertex *vertex) {
    flat_ground(u, v, vertex);
    for (int i = 0; i < 3; i++) vertex->position[i] *= 40;
    for (int i = 0; i < 2; i++) vertex->uv[i] = vertex->uv[i] * 6 - 2.5F;
    vertex->colour[0] = (float)u;
}

/* The ground runs from behind the camera to beyond the far plane, and the near plane cuts the knot open. */
static void clipped_in_perspective(void **state) {
    (void)state;
    RenderMesh meshes[] = {make_grid(wide_ground, 1, 1), make_grid(trefoil_knot, 100, 12)};
    RenderTexture cells = make_cells(512);
    cells.wrap[1] = RENDER_MIRROR;
    RenderMaterial materials[] = {textured(&cells), glossy(0.2F, 0.5F, 0.8F, 1)};
    RenderObject objects[] = {render_plain_object(0, 0),
                              {1, 1, {{0.6F, 0, 0.3F, 0}, {0, 1, 0, 2}, {-0.3F, 0, 0.9F, 0}}}};
    RenderScene scene = {meshes, &cells, materials, objects, 2, 1, 2, 2};
    RenderView view = render_frame_scene(&scene, WIDTH, HEIGHT, usual);
    view.camera = (RenderCamera){{1, 5, 4}, {0, 2, 0}, {0, 1, 0}, 70, 0, 3.2F, 16};
    compare("clipped", &scene, &view, OPENGL_STANDARD);
}

static void blended_in_order(void **state) {
    (void)state;
    RenderMesh meshes[] = {make_grid(unit_sphere, 48, 24), make_grid(trefoil_knot, 150, 16)};
    RenderMaterial materials[] = {glossy(0.8F, 0.8F, 0.8F, 1), glossy(0.9F, 0.2F, 0.1F, 0.5F),
                                  glossy(0.1F, 0.4F, 0.9F, 0.3F)};
    RenderObject objects[] = {{0, 0, {{2, 0, 0, 0}, {0, 2, 0, 0}, {0, 0, 2, 0}}},
                              render_plain_object(1, 1),
                              {1, 2, {{0, 0, 1, 0}, {0, 1, 0, 0.3F}, {-1, 0, 0, 0}}}};
    RenderScene scene = {meshes, NULL, materials, objects, 2, 0, 3, 3};
    RenderView view = render_frame_scene(&scene, WIDTH, HEIGHT, usual);
    compare("blended", &scene, &view, OPENGL_STANDARD);
}

/* OpenGL fixes a patch's points, but not which of them its triangles join. */
static void tessellated(void **state) {
    (void)state;
    RenderMesh ground = make_grid(flat_ground, 8, 8);
    RenderMaterial material = render_plain_material();
    RenderScene scene = scene_of(&ground, &material);
    RenderView view = render_frame_scene(&scene, WIDTH, HEIGHT, (RenderFraming){30, 35, 35, 1});
    compare("quad patches", &scene, &view, OPENGL_TERRAIN);
    ground = split_quads(ground);
    compare("triangle patches", &scene, &view, OPENGL_TERRAIN);
}

static void exploded(void **state) {
    (void)state;
    RenderMesh knot = make_grid(trefoil_knot, 100, 12);
    RenderMaterial material = glossy(0.3F, 0.7F, 0.4F, 1);
    RenderScene scene = scene_of(&knot, &material);
    RenderView view = render_frame_scene(&scene, WIDTH, HEIGHT, usual);
    view.time = 0.5F;
    compare("geometry", &scene, &view, OPENGL_EXPLODE);
    material = glossy(0.3F, 0.7F, 0.4F, 0.6F);
    compare("geometry, blended", &scene, &view, OPENGL_EXPLODE);
}

int main(int argc, char **argv) {
    puts(opengl_open(argc > 1 && !strcmp(argv[1], "gpu")));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lit_and_textured),
        cmocka_unit_test(triangles_smaller_than_pixels),
        cmocka_unit_test(clipped_in_perspective),
        cmocka_unit_test(blended_in_order),
        cmocka_unit_test(tessellated),
        cmocka_unit_test(exploded),
    };
    return cmocka_run_group_tests(tests, NULL, destroy_renderers);
}
