#include "staging.h"

#include "materials.h"
#include "support.h"

#include <string.h>

static double lowest_point(const RenderScene *scene) {
    double lowest = INFINITY;
    for (const RenderObject *object = scene->objects; object < scene->objects + scene->object_count; object++) {
        const RenderMesh *mesh = &scene->meshes[object->mesh];
        for (const RenderFace *face = mesh->faces; face < mesh->faces + mesh->face_count; face++)
            for (int i = 0; i < 4 && face->corners[i] != RENDER_NO_CORNER; i++)
                lowest = fmin(
                    lowest, dot(vector_of(object->to_world[1]), vector_of(mesh->vertices[face->corners[i]].position)) +
                                object->to_world[1][3]);
    }
    return lowest;
}

static void *with_one_more(const void *items, uint32_t *count, const void *item, size_t size) {
    char *longer = zeroed(*count + 1, size);
    memcpy(mempcpy(longer, items, *count * size), item, size);
    ++*count;
    return longer;
}

/* A disc that fades out towards its rim, so that it sits on any background. */
static void add_floor(RenderScene *scene, const RenderView *view) {
    enum { SECTORS = 64, RINGS = 8 };
    static RenderVertex vertices[(RINGS + 1) * SECTORS];
    static RenderFace faces[RINGS * SECTORS];
    double height = lowest_point(scene) - view->radius * 1e-3;
    for (uint32_t ring = 0; ring <= RINGS; ring++) {
        double out = ring ? (ring - 1.0) / (RINGS - 1) : 0, radius = ring ? view->radius * (0.9 + out) : 0;
        for (uint32_t sector = 0; sector < SECTORS; sector++) {
            uint32_t here = ring * SECTORS + sector, next = ring * SECTORS + (sector + 1) % SECTORS;
            double angle = radians(360.0 * sector / SECTORS);
            vertices[here] =
                (RenderVertex){.normal = {0, 1, 0}, .colour = {1, 1, 1, (float)(1 - out * out * (3 - 2 * out))}};
            vector_store(vertices[here].position, (Vector){view->centre[0] + radius * sin(angle), height,
                                                           view->centre[2] + radius * cos(angle)});
            if (ring < RINGS) faces[here] = (RenderFace){{here, here + SECTORS, next + SECTORS, next}};
        }
    }
    RenderMesh mesh = {vertices, faces, (RINGS + 1) * SECTORS, RINGS * SECTORS};
    RenderMaterial material = plain_grey();
    material.alpha = RENDER_BLENDED;
    /* It goes first, to be blended under the model's own translucent parts. */
    RenderObject floor = render_plain_object(scene->mesh_count, scene->material_count);
    RenderObject *objects = zeroed(scene->object_count + 1, sizeof *objects);
    memcpy(mempcpy(objects, &floor, sizeof floor), scene->objects, scene->object_count++ * sizeof *objects);
    scene->objects = objects;
    scene->meshes = with_one_more(scene->meshes, &scene->mesh_count, &mesh, sizeof mesh);
    scene->materials = with_one_more(scene->materials, &scene->material_count, &material, sizeof material);
}

RenderView stage_model(Model *model, const Options *options) {
    RenderView view = render_frame_scene(&model->scene, options->width, options->height, options->framing);
    RenderCamera *camera = &view.camera;
    Vector offset = minus(vector_of(camera->eye), vector_of(camera->target));
    if (options->has_target) vector_store(camera->target, model_to_world(model, options->target));
    if (options->has_eye || options->has_target) {
        Vector eye = options->has_eye ? model_to_world(model, options->eye) : plus(vector_of(camera->target), offset);
        vector_store(camera->eye, eye);
        camera->far = (float)(length(minus(eye, vector_of(view.centre))) + 16 * view.radius);
        render_place_lights(&view);
    }
    for (int i = 0; i < 3; i++) {
        view.sky[i] *= options->sky;
        view.ground[i] *= options->sky;
        for (int light = 0; light < RENDER_LIGHTS; light++) view.lights[light].colour[i] *= options->light;
    }
    memcpy(view.background, options->background, sizeof view.background);
    view.time = options->time;
    view.cull = options->cull;
    view.traces_rays = options->traces_rays;
    view.samples = options->samples;
    view.bounces = options->bounces;
    if (options->has_floor) add_floor(&model->scene, &view);
    return view;
}
