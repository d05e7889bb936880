#include "shapes.h"

#include "../../render/host/space.h"

#include <stdlib.h>

static void *require(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) abort();
    return memory;
}

RenderMesh make_grid(Shape *shape, uint32_t columns, uint32_t rows) {
    enum { BAND = 7 };
    uint32_t stride = rows + 1, count = 0;
    RenderVertex *vertices = require(stride, (columns + 1) * sizeof *vertices);
    RenderFace *faces = require(rows, columns * sizeof *faces);
    for (uint32_t i = 0; i < stride * (columns + 1); i++) {
        uint32_t column = i / stride, row = i % stride;
        double u = (double)column / columns, v = (double)row / rows;
        vertices[i] = (RenderVertex){.uv = {(float)u, (float)v}, .colour = {1, 1, 1, 1}};
        shape(u, v, &vertices[i]);
    }
    for (uint32_t band = 0; band < columns; band += BAND) {
        for (uint32_t row = 0; row < rows; row++) {
            for (uint32_t column = band; column < band + BAND && column < columns; column++) {
                uint32_t first = column * stride + row;
                faces[count++] = (RenderFace){{first, first + 1, first + stride + 1, first + stride}};
            }
        }
    }
    return (RenderMesh){vertices, faces, stride * (columns + 1), count};
}

RenderMesh split_quads(RenderMesh mesh) {
    RenderFace *faces = require(mesh.face_count, 2 * sizeof *faces);
    for (uint32_t i = 0; i < mesh.face_count; i++) {
        const uint32_t *c = mesh.faces[i].corners;
        faces[2 * i] = (RenderFace){{c[0], c[1], c[2], RENDER_NO_CORNER}};
        faces[2 * i + 1] = (RenderFace){{c[0], c[2], c[3], RENDER_NO_CORNER}};
    }
    return (RenderMesh){mesh.vertices, faces, mesh.vertex_count, 2 * mesh.face_count};
}

static double turn(double fraction) { return 2 * M_PI * fmod(fraction, 1); }

void unit_sphere(double u, double v, RenderVertex *vertex) {
    double radius = v == 1 ? 0 : sin(M_PI * v);
    Vector point = {radius * sin(turn(u)), cos(M_PI * v), radius * cos(turn(u))};
    vector_store(vertex->position, point);
    vector_store(vertex->normal, point);
}

static Vector knot_centre(double t) {
    return (Vector){1.5 * (sin(t) + 2 * sin(2 * t)), cos(t) - 2 * cos(2 * t), -1.2 * sin(3 * t)};
}

void trefoil_knot(double u, double v, RenderVertex *vertex) {
    Vector centre = knot_centre(turn(u)), along = minus(knot_centre(turn(u) + 1e-4), centre);
    Vector side = unit(cross(along, (Vector){0, 0, 1})), up = unit(cross(along, side));
    Vector normal = plus(times(side, cos(turn(v))), times(up, sin(turn(v))));
    vector_store(vertex->position, plus(centre, times(normal, 0.8)));
    vector_store(vertex->normal, normal);
    vertex->uv[0] *= 8;
}

void flat_ground(double u, double v, RenderVertex *vertex) {
    vector_store(vertex->position, (Vector){2 * u - 1, 0, 2 * v - 1});
    vertex->normal[1] = 1;
}

RenderTexture make_cells(uint32_t size) {
    uint8_t *rgba = require(size, size * 4), *texel = rgba;
    for (uint32_t y = 0; y < size; y++) {
        for (uint32_t x = 0; x < size; x++, texel += 4) {
            double u = 2 * M_PI * x / size, v = 2 * M_PI * y / size, cell = tanh(3 * sin(4 * u) * sin(4 * v));
            texel[0] = (uint8_t)(160 + 80 * cell);
            texel[1] = (uint8_t)(150 + 30 * cell + 40 * sin(u));
            texel[2] = (uint8_t)(140 - 40 * cell + 50 * cos(v));
            texel[3] = (uint8_t)(128 + 127 * sin(2 * u) * sin(2 * v));
        }
    }
    return (RenderTexture){.rgba = rgba, .width = size, .height = size, .is_srgb = true};
}

RenderScene scene_of(const RenderMesh *mesh, const RenderMaterial *material) {
    static RenderObject object;
    object = render_plain_object(0, 0);
    const RenderTexture *texture = material->maps[RENDER_MAP_COLOUR];
    return (RenderScene){mesh, texture, material, &object, 1, texture != NULL, 1, 1};
}

double next_random(void) {
    static unsigned short state[3] = {1, 2, 3};
    return erand48(state);
}
