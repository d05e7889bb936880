/* Cameras and lights: placing them for a scene, and turning them into what the kernels take. */
#include "renderer.h"
#include "space.h"

typedef struct {
    Vector right, up, back;
} Axes;

static Axes camera_axes(const RenderCamera *camera) {
    Vector back = unit(minus(vector_of(camera->eye), vector_of(camera->target)));
    Vector right = unit(cross(vector_of(camera->up), back));
    /* Straight up or down, any direction can be the image's right. */
    if (!is_finite(right)) right = unit(cross(fabs(back.z) < 0.5 ? (Vector){0, 0, -1} : (Vector){0, 1, 0}, back));
    return (Axes){right, cross(back, right), back};
}

typedef void Visit(void *data, Vector point);

static void visit_face(const RenderMesh *mesh, const RenderFace *face, const float to_world[3][4], Visit *visit,
                       void *data) {
    Vector points[4];
    int count = face->corners[3] == RENDER_NO_CORNER ? 3 : 4;
    for (int i = 0; i < count; i++) {
        if (face->corners[i] >= mesh->vertex_count) return;
        Vector p = vector_of(mesh->vertices[face->corners[i]].position);
        points[i] =
            (Vector){dot(vector_of(to_world[0]), p) + to_world[0][3], dot(vector_of(to_world[1]), p) + to_world[1][3],
                     dot(vector_of(to_world[2]), p) + to_world[2][3]};
        if (!is_finite(points[i])) return;
    }
    for (int i = 0; i < count; i++) visit(data, points[i]);
}

/* Visits the corners of every face that can be drawn. */
static void visit_scene(const RenderScene *scene, Visit *visit, void *data) {
    for (const RenderObject *object = scene->objects; object < scene->objects + scene->object_count; object++) {
        if (object->mesh >= scene->mesh_count) continue;
        const RenderMesh *mesh = &scene->meshes[object->mesh];
        for (uint32_t i = 0; i < mesh->face_count; i++)
            visit_face(mesh, &mesh->faces[i], object->to_world, visit, data);
    }
}

static void grow_bounds(void *bounds, Vector point) { include_point(bounds, point); }

typedef struct {
    Vector centre;
    Axes axes;
    double aspect, slope;         /* of the edge of the part of the image that the scene may fill */
    double half_height, distance; /* the least that shows every point, in a parallel view and in perspective */
} Fit;

static void fit_point(void *data, Vector point) {
    Fit *fit = data;
    Vector offset = minus(point, fit->centre);
    double reach = fmax(fabs(dot(offset, fit->axes.right)) / fit->aspect, fabs(dot(offset, fit->axes.up)));
    fit->half_height = fmax(fit->half_height, reach);
    fit->distance = fmax(fit->distance, dot(offset, fit->axes.back) + reach / fit->slope);
}

RenderView render_frame_scene(const RenderScene *scene, uint32_t width, uint32_t height, RenderFraming framing) {
    const double filled = 0.9;
    Bounds bounds = no_bounds();
    visit_scene(scene, grow_bounds, &bounds);
    Vector centre = is_finite(bounds.low) ? centre_of(bounds) : (Vector){0};
    double radius = is_finite(bounds.low) && radius_of(bounds) > 0 ? radius_of(bounds) : 1;

    double azimuth = radians(framing.azimuth), elevation = radians(framing.elevation);
    Vector back = {sin(azimuth) * cos(elevation), sin(elevation), cos(azimuth) * cos(elevation)};
    RenderView view = {.width = width,
                       .height = height,
                       .camera = {.up = {0, 1, 0}, .field_of_view = framing.field_of_view},
                       .sky = {0.33F, 0.36F, 0.41F},
                       .ground = {0.11F, 0.1F, 0.09F},
                       .radius = (float)radius,
                       .samples = 1,
                       .bounces = 12};
    RenderCamera *camera = &view.camera;
    /* From straight above or below, the image's top is still the way that the camera would have faced. */
    if (fabs(cos(elevation)) < 1e-3) vector_store(camera->up, times((Vector){sin(azimuth), 0, cos(azimuth)}, -back.y));
    vector_store(camera->eye, back);
    Fit fit = {
        centre,       camera_axes(camera), (double)width / height, filled * tan(radians(framing.field_of_view) / 2),
        radius / 100, radius / 100};
    visit_scene(scene, fit_point, &fit);

    double distance = framing.field_of_view ? (fit.distance + radius / 500) / framing.zoom : 8 * radius;
    vector_store(camera->eye, plus(centre, times(back, distance)));
    vector_store(camera->target, centre);
    vector_store(view.centre, centre);
    camera->height = (float)(2 * fit.half_height / filled / framing.zoom);
    camera->near = (float)(radius / 1000);
    camera->far = (float)(distance + 16 * radius);
    render_place_lights(&view);
    return view;
}

void render_place_lights(RenderView *view) {
    static const RenderLight seen_from_camera[RENDER_LIGHTS] = {{{-0.6F, 0.62F, 0.5F}, {0.8F, 0.76F, 0.7F}},
                                                                {{0.8F, 0.3F, 0.4F}, {0.13F, 0.15F, 0.19F}}};
    Axes axes = camera_axes(&view->camera);
    for (int i = 0; i < RENDER_LIGHTS; i++) {
        Vector d = unit(vector_of(seen_from_camera[i].direction));
        view->lights[i] = seen_from_camera[i];
        vector_store(view->lights[i].direction,
                     plus(plus(times(axes.right, d.x), times(axes.up, d.y)), times(axes.back, d.z)));
    }
}

static void check_view(Renderer *renderer, const RenderView *view, Axes axes) {
    const RenderCamera *camera = &view->camera;
    if (view->width < 1 || view->height < 1 || view->width > RENDER_MOST_PIXELS || view->height > RENDER_MOST_PIXELS)
        fail(renderer, "an image has 1 to %d pixels a side, not %ux%u", RENDER_MOST_PIXELS, view->width, view->height);
    if (view->samples < 1 || view->samples > RENDER_MOST_SAMPLES)
        fail(renderer, "a pixel has 1 to %d samples, not %u", RENDER_MOST_SAMPLES, view->samples);
    if (!is_finite(axes.up)) fail(renderer, "the camera's eye and target must be two different, finite points");
    if (!(length(vector_of(camera->up)) > 0)) fail(renderer, "the camera's up direction is zero");
    if (!(camera->field_of_view >= 0 && camera->field_of_view < 180))
        fail(renderer, "the field of view must be below 180 degrees, not %g", camera->field_of_view);
    if (!camera->field_of_view && !(camera->height > 0)) fail(renderer, "a parallel projection needs a height");
    if (!(camera->near > 0 && camera->far > camera->near))
        fail(renderer, "the near plane (%g) must lie between the camera and the far plane (%g)", camera->near,
             camera->far);
}

static float4 row(double x, double y, double z, double w) { return (float4){(float)x, (float)y, (float)z, (float)w}; }
static float4 view_row(Vector axis, Vector eye) { return row(axis.x, axis.y, axis.z, -dot(axis, eye)); }

/* Depth falls with distance, which is how floats keep their precision far away. */
static void set_projection(Frame *frame, const RenderCamera *camera) {
    double near = camera->near, inverse_span = 1 / (camera->far - near), far_over_span = 1 + near * inverse_span;
    double scale = frame->is_parallel ? 2 / camera->height : 1 / tan(radians(camera->field_of_view) / 2);
    frame->to_clip[0] = row(scale * frame->height / frame->width, 0, 0, 0);
    frame->to_clip[1] = row(0, scale, 0, 0);
    double near_w = frame->is_parallel ? 1 : near;
    frame->to_clip[2] = row(0, 0, near_w * inverse_span, near_w * far_over_span);
    frame->to_clip[3] = frame->is_parallel ? row(0, 0, 0, 1) : row(0, 0, -1, 0);
}

Frame make_frame(Renderer *renderer, const RenderView *view) {
    const RenderCamera *camera = &view->camera;
    Axes axes = camera_axes(camera);
    check_view(renderer, view, axes);
    Vector eye = vector_of(camera->eye), background = times(vector_of(view->background), view->background[3]);
    Frame frame = {.to_view = {view_row(axes.right, eye), view_row(axes.up, eye), view_row(axes.back, eye)},
                   .background = row(background.x, background.y, background.z, view->background[3]),
                   .eye = to_float3(eye),
                   .up = to_float3(unit(vector_of(camera->up))),
                   .sky = to_float3(vector_of(view->sky)),
                   .ground = to_float3(vector_of(view->ground)),
                   .centre = to_float3(vector_of(view->centre)),
                   .radius = view->radius,
                   .time = view->time,
                   .near = camera->near,
                   .far = camera->far,
                   .width = (int)view->width,
                   .height = (int)view->height,
                   .is_parallel = !camera->field_of_view};
    set_projection(&frame, camera);
    for (int i = 0; i < RENDER_LIGHTS; i++) {
        Vector direction = unit(vector_of(view->lights[i].direction));
        if (is_finite(direction))
            frame.lights[i] = (Light){to_float3(direction), to_float3(vector_of(view->lights[i].colour))};
    }
    return frame;
}
