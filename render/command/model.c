#include "model.h"

#include "materials.h"
#include "polygon.h"
#include "reader.h"
#include "strays.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Vector axes[3], origin;
} Transform;

static const Transform identity = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {0, 0, 0}};

static Vector turned(const Transform *t, Vector v) {
    return plus(plus(times(t->axes[0], v.x), times(t->axes[1], v.y)), times(t->axes[2], v.z));
}

static Vector moved(const Transform *t, Vector point) { return plus(turned(t, point), t->origin); }

static Transform compose(const Transform *outer, Transform inner) {
    return (Transform){{turned(outer, inner.axes[0]), turned(outer, inner.axes[1]), turned(outer, inner.axes[2])},
                       moved(outer, inner.origin)};
}

static Transform transform_of(struct aiMatrix4x4 m) {
    return (Transform){{{m.a1, m.b1, m.c1}, {m.a2, m.b2, m.c2}, {m.a3, m.b3, m.c3}}, {m.a4, m.b4, m.c4}};
}

static Transform rescaling(Vector origin, double scale) {
    return (Transform){{{scale, 0, 0}, {0, scale, 0}, {0, 0, scale}}, times(origin, -scale)};
}

static Transform upright(bool is_z_up) {
    return is_z_up ? (Transform){{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}, {0, 0, 0}} : identity;
}

Vector model_to_world(const Model *model, Vector point) {
    Transform turn = upright(model->is_z_up);
    return turned(&turn, times(minus(point, model->origin), model->scale));
}

float linear_light(float encoded) {
    return encoded <= 0.04045F ? encoded / 12.92F : powf((encoded + 0.055F) / 1.055F, 2.4F);
}

typedef struct {
    const struct aiNode *node;
    Transform to_file;
} PlacedNode;

typedef struct {
    ModelFile file;
    Materials materials;
    PlacedNode *nodes;
    size_t node_count;
    RenderMesh *meshes;
    Transform *mesh_spaces; /* from each mesh's vertices, as they are stored, to the file's own for them */
    Bounds *mesh_bounds;
    double stray_magnitude;
    size_t lines_dropped, faces_not_finite;
} Loader;

static void place_nodes(Loader *loader) {
    const struct aiNode *root = loader->file.scene->mRootNode;
    if (root) APPEND(loader->nodes, loader->node_count) = (PlacedNode){root, transform_of(root->mTransformation)};
    for (size_t i = 0; i < loader->node_count; i++) {
        PlacedNode parent = loader->nodes[i];
        for (unsigned child = 0; child < parent.node->mNumChildren; child++) {
            const struct aiNode *node = parent.node->mChildren[child];
            APPEND(loader->nodes, loader->node_count) =
                (PlacedNode){node, compose(&parent.to_file, transform_of(node->mTransformation))};
        }
    }
}

static Vector vector_from(struct aiVector3D v) { return (Vector){v.x, v.y, v.z}; }

/* Outside glTF, colours are as a screen shows them, and some files count them up to 255. */
static void read_colours(const Loader *loader, const struct aiMesh *mesh, RenderVertex *vertices) {
    const struct aiColor4D *colours = mesh->mColors[0];
    float white = 1;
    for (unsigned i = 0; i < mesh->mNumVertices && !loader->file.is_gltf; i++)
        if (fmaxf(colours[i].r, fmaxf(colours[i].g, colours[i].b)) >= 2) white = 255;
    for (unsigned i = 0; i < mesh->mNumVertices; i++) {
        const float parts[] = {colours[i].r, colours[i].g, colours[i].b, colours[i].a};
        for (int c = 0; c < 4; c++)
            vertices[i].colour[c] = loader->file.is_gltf || c == 3 ? parts[c] : linear_light(parts[c] / white);
    }
}

/* assimp gives each morph target whole, with the weight that it has when nothing is animated. */
static Vector morphed(const struct aiMesh *mesh, unsigned vertex, bool of_normal) {
    Vector base = vector_from((of_normal ? mesh->mNormals : mesh->mVertices)[vertex]), sum = base;
    for (unsigned i = 0; i < mesh->mNumAnimMeshes; i++) {
        const struct aiAnimMesh *target = mesh->mAnimMeshes[i];
        const struct aiVector3D *list = of_normal ? target->mNormals : target->mVertices;
        if (list && target->mWeight && vertex < target->mNumVertices)
            sum = plus(sum, times(minus(vector_from(list[vertex]), base), target->mWeight));
    }
    return sum;
}

static RenderVertex *read_vertices(const Loader *loader, const struct aiMesh *mesh) {
    const UvMapping *mapping = &loader->materials.mappings[mesh->mMaterialIndex];
    const struct aiVector3D *uvs =
        mapping->set < AI_MAX_NUMBER_OF_TEXTURECOORDS ? mesh->mTextureCoords[mapping->set] : NULL;
    RenderVertex *vertices = zeroed(mesh->mNumVertices, sizeof *vertices);
    for (unsigned i = 0; i < mesh->mNumVertices; i++) {
        vertices[i] = (RenderVertex){.colour = {1, 1, 1, 1}};
        vector_store(vertices[i].position, morphed(mesh, i, false));
        Vector normal = mesh->mNormals ? unit(morphed(mesh, i, true)) : (Vector){0};
        if (is_finite(normal)) vector_store(vertices[i].normal, normal);
        for (int axis = 0; uvs && axis < 2; axis++)
            vertices[i].uv[axis] = (float)dot(vector_of(mapping->rows[axis]), (Vector){uvs[i].x, uvs[i].y, 1});
    }
    if (mesh->mColors[0]) read_colours(loader, mesh, vertices);
    return vertices;
}

/* Puts a skinned mesh in the pose of its joints, in the space of the file. */
static void pose_skin(const Loader *loader, const struct aiMesh *mesh, RenderVertex *vertices) {
    struct {
        Vector position, normal;
        double weight;
    } *sums = zeroed(mesh->mNumVertices, sizeof *sums);
    for (unsigned i = 0; i < mesh->mNumBones; i++) {
        const struct aiBone *bone = mesh->mBones[i];
        const PlacedNode *joint = loader->nodes, *end = joint + loader->node_count;
        while (joint < end && strcmp(joint->node->mName.data, bone->mName.data)) joint++;
        Transform pose = joint < end ? compose(&joint->to_file, transform_of(bone->mOffsetMatrix)) : identity;
        for (const struct aiVertexWeight *w = bone->mWeights; w && w < bone->mWeights + bone->mNumWeights; w++) {
            unsigned v = w->mVertexId;
            if (v >= mesh->mNumVertices) continue;
            sums[v].position = plus(sums[v].position, times(moved(&pose, vector_of(vertices[v].position)), w->mWeight));
            sums[v].normal = plus(sums[v].normal, times(turned(&pose, vector_of(vertices[v].normal)), w->mWeight));
            sums[v].weight += w->mWeight;
        }
    }
    for (unsigned v = 0; v < mesh->mNumVertices; v++) {
        if (!(sums[v].weight > 0)) continue;
        vector_store(vertices[v].position, times(sums[v].position, 1 / sums[v].weight));
        vector_store(vertices[v].normal, sums[v].normal);
    }
    free(sums);
}

static uint64_t hash_vertex(const RenderVertex *vertex) {
    uint64_t words[sizeof *vertex / sizeof(uint64_t)], hash = 0;
    memcpy(words, vertex, sizeof words);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        hash = (hash ^ hash >> 29 ^ words[i]) * 0x9e3779b97f4a7c15U;
    return hash >> 32;
}

/* Keeps one of each set of equal vertices, since assimp gives every corner of an OBJ its own. Its own welding has a
 * fixed tolerance, which would flatten a tiny mesh. Returns where each vertex has gone. */
static uint32_t *weld(RenderVertex *vertices, uint32_t *count) {
    size_t slots = 2 * (size_t)*count;
    uint32_t *places = zeroed(*count, sizeof *places), *table = zeroed(slots, sizeof *table), kept = 0;
    for (uint32_t i = 0; i < *count; i++) {
        size_t slot = hash_vertex(&vertices[i]) % slots;
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the same bits are what is meant */
        while (table[slot] && memcmp(&vertices[table[slot] - 1], &vertices[i], sizeof *vertices))
            slot = (slot + 1) % slots;
        if (!table[slot]) vertices[kept] = vertices[i], table[slot] = ++kept;
        places[i] = table[slot] - 1;
    }
    free(table);
    *count = kept;
    return places;
}

static void read_mesh(Loader *loader, unsigned number) {
    const struct aiMesh *from = loader->file.scene->mMeshes[number];
    RenderMesh *mesh = &loader->meshes[number];
    Bounds bounds = no_bounds();
    RenderVertex *vertices = read_vertices(loader, from);
    if (from->mNumBones) pose_skin(loader, from, vertices);
    mesh->vertex_count = from->mNumVertices;
    uint32_t *places = weld(vertices, &mesh->vertex_count);

    size_t room = 0;
    for (unsigned i = 0; i < from->mNumFaces; i++)
        room += from->mFaces[i].mNumIndices > 2 ? from->mFaces[i].mNumIndices - 2 : 0;
    RenderFace *faces = zeroed(room, sizeof *faces);
    for (unsigned i = 0; i < from->mNumFaces; i++) {
        uint32_t *corners = from->mFaces[i].mIndices, count = from->mFaces[i].mNumIndices;
        bool is_whole = true;
        for (uint32_t c = 0; c < count; c++) {
            if (corners[c] >= from->mNumVertices)
                stop("%s is broken: a face names vertex %u of %u", loader->file.path, corners[c], from->mNumVertices);
            corners[c] = places[corners[c]];
            Vector point = vector_of(vertices[corners[c]].position);
            is_whole &= is_finite(point) && magnitude_of(point) < loader->stray_magnitude;
        }
        loader->lines_dropped += count < 3;
        loader->faces_not_finite += !is_whole;
        if (count < 3 || !is_whole) continue;
        for (uint32_t c = 0; c < count; c++) include_point(&bounds, vector_of(vertices[corners[c]].position));
        mesh->face_count += divide_polygon(vertices, corners, count, faces + mesh->face_count);
    }
    free(places);

    loader->mesh_spaces[number] = identity;
    loader->mesh_bounds[number] = bounds;
    if (!suits_floats(bounds)) {
        Transform shrink = rescaling(centre_of(bounds), 1 / radius_of(bounds));
        for (uint32_t i = 0; i < mesh->vertex_count; i++)
            vector_store(vertices[i].position, moved(&shrink, vector_of(vertices[i].position)));
        loader->mesh_spaces[number] = rescaling((Vector){0}, radius_of(bounds));
        loader->mesh_spaces[number].origin = centre_of(bounds);
    }
    mesh->vertices = vertices;
    mesh->faces = faces;
}

typedef struct {
    unsigned mesh;
    Transform to_file;
} Instance;

static Instance *list_instances(const Loader *loader, size_t *count, Bounds *bounds) {
    Instance *instances = NULL;
    for (const PlacedNode *placed = loader->nodes; placed < loader->nodes + loader->node_count; placed++) {
        for (unsigned i = 0; i < placed->node->mNumMeshes; i++) {
            unsigned mesh = placed->node->mMeshes[i];
            if (mesh >= loader->file.scene->mNumMeshes) stop("%s is broken: a node names no mesh", loader->file.path);
            const Transform *to_file = loader->file.scene->mMeshes[mesh]->mNumBones ? &identity : &placed->to_file;
            const Bounds *own = &loader->mesh_bounds[mesh];
            if (!loader->meshes[mesh].face_count || !is_finite(moved(to_file, own->low))) continue;
            for (int corner = 0; corner < 8; corner++)
                include_point(bounds, moved(to_file, (Vector){corner & 1 ? own->high.x : own->low.x,
                                                              corner & 2 ? own->high.y : own->low.y,
                                                              corner & 4 ? own->high.z : own->low.z}));
            APPEND(instances, *count) = (Instance){mesh, compose(to_file, loader->mesh_spaces[mesh])};
        }
    }
    return instances;
}

static RenderObject make_object(uint32_t mesh, uint32_t material, Transform t) {
    RenderObject object = {mesh, material, {{0}}};
    for (int column = 0; column < 4; column++) {
        float parts[3];
        vector_store(parts, column < 3 ? t.axes[column] : t.origin);
        for (int row = 0; row < 3; row++) object.to_world[row][column] = parts[row];
    }
    return object;
}

/* A mesh with colours and no material gets the white one. */
static uint32_t material_of(const Loader *loader, unsigned number) {
    const struct aiMesh *mesh = loader->file.scene->mMeshes[number];
    bool is_white = mesh->mColors[0] && is_made_up(&loader->file, mesh->mMaterialIndex);
    return is_white ? loader->file.scene->mNumMaterials : mesh->mMaterialIndex;
}

static Model make_scene(Loader *loader, ModelOptions options) {
    const struct aiScene *from = loader->file.scene;
    size_t count = 0;
    Bounds bounds = no_bounds();
    Instance *instances = list_instances(loader, &count, &bounds);
    if (!count)
        stop("%s has no faces to draw%s", loader->file.path,
             loader->faces_not_finite ? ": their coordinates are not finite"
             : loader->lines_dropped  ? ", only points and lines"
                                      : "");
    Vector origin = suits_floats(bounds) ? (Vector){0} : centre_of(bounds);
    double scale = suits_floats(bounds) ? 1 : 1 / radius_of(bounds);
    Transform turn = upright(options.is_z_up), to_world = compose(&turn, rescaling(origin, scale));

    RenderObject *objects = zeroed(count, sizeof *objects);
    for (size_t i = 0; i < count; i++)
        objects[i] = make_object(instances[i].mesh, material_of(loader, instances[i].mesh),
                                 compose(&to_world, instances[i].to_file));
    free(instances);
    RenderScene scene = {loader->meshes,   loader->materials.textures,      loader->materials.materials, objects,
                         from->mNumMeshes, loader->materials.texture_count, from->mNumMaterials + 1,     count};
    return (Model){scene, plus(loader->file.origin, times(origin, 1 / loader->file.scale)), loader->file.scale * scale,
                   options.is_z_up};
}

static double find_stray_magnitude(const struct aiScene *scene) {
    Magnitudes magnitudes = {0};
    for (unsigned i = 0; i < scene->mNumMeshes; i++)
        for (unsigned k = 0; k < scene->mMeshes[i]->mNumVertices; k++)
            note_magnitude(&magnitudes, vector_from(scene->mMeshes[i]->mVertices[k]));
    return stray_magnitude(&magnitudes);
}

Model load_model(const char *path, ModelOptions options) {
    Loader loader = {.file = read_model_file(path, options.smooths)};
    unsigned count = loader.file.scene->mNumMeshes;
    loader.materials = convert_materials(&loader.file);
    loader.meshes = zeroed(count, sizeof *loader.meshes);
    loader.mesh_spaces = zeroed(count, sizeof *loader.mesh_spaces);
    loader.mesh_bounds = zeroed(count, sizeof *loader.mesh_bounds);
    loader.stray_magnitude = find_stray_magnitude(loader.file.scene);
    place_nodes(&loader);
    for (unsigned i = 0; i < count; i++) read_mesh(&loader, i);
    Model model = make_scene(&loader, options);
    if (loader.lines_dropped) warn_of_loss("%s: %zu points or lines are not drawn", path, loader.lines_dropped);
    if (loader.faces_not_finite)
        warn_of_loss("%s: %zu faces are not drawn, because a coordinate is NaN or infinite, or absurdly large", path,
                     loader.faces_not_finite);
    release_model_file(&loader.file);
    free(loader.nodes);
    free(loader.mesh_spaces);
    free(loader.mesh_bounds);
    return model;
}
