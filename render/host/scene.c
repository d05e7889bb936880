/* Checks a scene and lays it out on the device: one list of faces, in the order of drawing. */
#include "renderer.h"
#include "space.h"

#include <stdlib.h>

_Static_assert(sizeof(Vertex) == sizeof(RenderVertex) && offsetof(Vertex, colour) == offsetof(RenderVertex, colour),
               "vertices are copied as they are");

RenderMaterial render_plain_material(void) {
    return (RenderMaterial){.colour = {1, 1, 1, 1}, .roughness = 1, .refractive_index = 1.5F, .cutoff = 0.5F};
}

RenderObject render_plain_object(uint32_t mesh, uint32_t material) {
    return (RenderObject){mesh, material, {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
}

static int corner_count(const RenderFace *face) { return face->corners[3] == RENDER_NO_CORNER ? 3 : 4; }
static float4 float4_of(const float v[4]) { return (float4){v[0], v[1], v[2], v[3]}; }

typedef struct {
    size_t first_vertex, triangles;
} MeshPlace;

static size_t count_triangles(Renderer *renderer, const RenderMesh *mesh, uint32_t number) {
    size_t triangles = 0;
    for (uint32_t i = 0; i < mesh->face_count; i++) {
        const RenderFace *face = &mesh->faces[i];
        for (int corner = 0; corner < corner_count(face); corner++)
            if (face->corners[corner] >= mesh->vertex_count)
                fail(renderer, "face %u of mesh %u names vertex %u, but there are %u", i, number, face->corners[corner],
                     mesh->vertex_count);
        triangles += corner_count(face) - 2;
    }
    return triangles;
}

static void upload_meshes(Renderer *renderer, const RenderScene *scene, MeshPlace *places) {
    size_t total = 0;
    for (uint32_t i = 0; i < scene->mesh_count; i++) {
        places[i] = (MeshPlace){total, count_triangles(renderer, &scene->meshes[i], i)};
        total += scene->meshes[i].vertex_count;
    }
    if (total > RENDER_MOST_TRIANGLES)
        fail(renderer, "the meshes have %zu vertices, and the limit is %d", total, RENDER_MOST_TRIANGLES);
    renderer->scene.vertices = reserve(renderer, BUFFER_LOCAL_VERTICES, total, sizeof(Vertex));
    for (uint32_t i = 0; i < scene->mesh_count; i++) {
        const RenderMesh *mesh = &scene->meshes[i];
        CUdeviceptr target = (CUdeviceptr)renderer->scene.vertices + places[i].first_vertex * sizeof(Vertex);
        if (mesh->vertex_count)
            TRY(renderer, cuMemcpyHtoD(target, mesh->vertices, mesh->vertex_count * sizeof(Vertex)));
    }
}

/* The rasteriser shows glass by blending. */
static RenderAlpha drawing_order(const RenderMaterial *material) {
    return material->transmission > 0 || material->alpha > RENDER_BLENDED ? RENDER_BLENDED : material->alpha;
}

static Material convert_material(Renderer *renderer, const RenderScene *scene, const RenderMaterial *from) {
    Material material = {.colour = float4_of(from->colour),
                         .emission = to_float3(vector_of(from->emission)),
                         .metallic = from->metallic,
                         .roughness = from->roughness,
                         .transmission = from->transmission,
                         .refractive_index = from->refractive_index,
                         .cutoff = from->cutoff,
                         .alpha = from->alpha,
                         .needs_order = renderer->stages.changes_alpha || drawing_order(from) != RENDER_OPAQUE,
                         .is_unlit = from->is_unlit};
    for (int map = 0; map < RENDER_MAPS; map++) {
        if (!from->maps[map]) continue;
        size_t number = ((uintptr_t)from->maps[map] - (uintptr_t)scene->textures) / sizeof(RenderTexture);
        if (number >= renderer->texture_count) {
            fail(renderer, "material %td has a map that is not among the scene's textures", from - scene->materials);
            break;
        }
        material.maps[map] = renderer->textures[number].texture;
        material.map_bits |= 1U << map;
    }
    return material;
}

static void upload_materials(Renderer *renderer, const RenderScene *scene) {
    Material *materials = allocate(renderer, scene->material_count, sizeof *materials);
    if (!materials) return;
    for (uint32_t i = 0; i < scene->material_count; i++)
        materials[i] = convert_material(renderer, scene, &scene->materials[i]);
    renderer->scene.materials = upload(renderer, BUFFER_MATERIALS, materials, scene->material_count, sizeof *materials);
    free(materials);
}

static bool is_mirrored(const RenderObject *object) {
    const float(*m)[4] = object->to_world;
    return dot(vector_of(m[0]), cross(vector_of(m[1]), vector_of(m[2]))) < 0;
}

/* Normals take the cofactors, which unlike the inverse exist for a flattened object too. */
static Object convert_object(const RenderObject *from, unsigned number) {
    Object object = {.number = number};
    Vector cofactors[3];
    double longest = 1e-300;
    for (int i = 0; i < 3; i++) {
        object.to_world[i] = float4_of(from->to_world[i]);
        cofactors[i] = cross(vector_of(from->to_world[(i + 1) % 3]), vector_of(from->to_world[(i + 2) % 3]));
        longest = fmax(longest, length(cofactors[i]));
    }
    for (int i = 0; i < 3; i++)
        object.normal_to_world[i] = to_float3(times(cofactors[i], (is_mirrored(from) ? -1 : 1) / longest));
    return object;
}

/* The lists that the objects make, on the host. */
typedef struct {
    Batch *batches;
    void *faces;
    bool has_patches;
    size_t batch_count, vertex_count, face_count;
} Lists;

static void add_face(Lists *lists, const RenderFace *from, unsigned material, bool reverses) {
    Face face = {{[3] = RENDER_NO_CORNER}, material};
    int count = corner_count(from);
    for (int i = 0; i < count; i++)
        face.corners[i] = lists->vertex_count + from->corners[reverses && i ? count - i : i];
    if (lists->has_patches) {
        ((Face *)lists->faces)[lists->face_count++] = face;
        return;
    }
    for (int i = 2; i < count; i++)
        ((Triangle *)lists->faces)[lists->face_count++] =
            (Triangle){face.corners[0], face.corners[i - 1], face.corners[i], material};
}

static void add_object(Lists *lists, const RenderScene *scene, uint32_t number, const MeshPlace *places) {
    const RenderObject *object = &scene->objects[number];
    const RenderMesh *mesh = &scene->meshes[object->mesh];
    bool reverses = is_mirrored(object);
    for (uint32_t i = 0; i < mesh->face_count; i++) add_face(lists, &mesh->faces[i], object->material, reverses);
    for (uint32_t done = 0; done < mesh->vertex_count; done += GROUP) {
        uint32_t left = mesh->vertex_count - done;
        lists->batches[lists->batch_count++] = (Batch){number, places[object->mesh].first_vertex + done,
                                                       lists->vertex_count + done, left < GROUP ? left : GROUP};
    }
    lists->vertex_count += mesh->vertex_count;
}

static Lists allocate_lists(Renderer *renderer, const RenderScene *scene, const MeshPlace *places) {
    size_t vertices = 0, triangles = 0;
    for (uint32_t i = 0; i < scene->object_count; i++) {
        const RenderObject *object = &scene->objects[i];
        if (object->mesh >= scene->mesh_count || object->material >= scene->material_count) {
            fail(renderer, "object %u names a mesh or a material that the scene lacks", i);
            break;
        }
        vertices += scene->meshes[object->mesh].vertex_count;
        triangles += places[object->mesh].triangles;
    }
    if (vertices > RENDER_MOST_TRIANGLES || triangles > RENDER_MOST_TRIANGLES)
        fail(renderer, "the scene has %zu vertices and %zu triangles, and the limit of each is %d", vertices, triangles,
             RENDER_MOST_TRIANGLES);
    bool has_patches = renderer->stages.tessellates;
    return (Lists){.batches = allocate(renderer, vertices / GROUP + scene->object_count, sizeof(Batch)),
                   .faces = allocate(renderer, triangles, has_patches ? sizeof(Face) : sizeof(Triangle)),
                   .has_patches = has_patches};
}

static void upload_objects(Renderer *renderer, const RenderScene *scene, const MeshPlace *places) {
    DeviceScene *to = &renderer->scene;
    Lists lists = allocate_lists(renderer, scene, places);
    Object *objects = allocate(renderer, scene->object_count, sizeof *objects);
    to->needs_order = renderer->stages.changes_alpha;
    for (RenderAlpha order = RENDER_OPAQUE; objects && order <= RENDER_BLENDED; order++) {
        for (uint32_t i = 0; i < scene->object_count; i++) {
            if (drawing_order(&scene->materials[scene->objects[i].material]) != order) continue;
            objects[i] = convert_object(&scene->objects[i], i);
            add_object(&lists, scene, i, places);
            to->needs_order |= order != RENDER_OPAQUE;
        }
    }
    to->objects = upload(renderer, BUFFER_OBJECTS, objects, scene->object_count, sizeof *objects);
    to->batches = upload(renderer, BUFFER_BATCHES, lists.batches, lists.batch_count, sizeof(Batch));
    to->faces = upload(renderer, BUFFER_FACES, lists.faces, lists.face_count,
                       lists.has_patches ? sizeof(Face) : sizeof(Triangle));
    to->batch_count = lists.batch_count;
    to->vertex_count = lists.vertex_count;
    to->face_count = lists.face_count;
    free(objects);
    free(lists.batches);
    free(lists.faces);
}

void upload_scene(Renderer *renderer, const RenderScene *scene) {
    MeshPlace *places = allocate(renderer, scene->mesh_count, sizeof *places);
    if (!places) return;
    upload_meshes(renderer, scene, places);
    upload_textures(renderer, scene);
    upload_materials(renderer, scene);
    upload_objects(renderer, scene, places);
    free(places);
}
