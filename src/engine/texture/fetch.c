/* Every kind of fetch, a vector of lanes at a time. The common kinds are copies of the general one with their request
 * and format known. */
#include "engine/texture/fetch.h"

#include "engine/texture/addressing.h"
#include "engine/texture/filtering.h"

enum { OFFSET_BITS = 4, GATHER_OFFSET_BITS = 6 };

/* A vector's worth of a fetch. */
typedef struct {
    const Texture *texture;
    Storage storage;
    uint32_t request, active;
    IrTexelFormat format;
    Floats at[3];
    Ints layer, face, level;
    Floats gradients[2][3];
    Ints offsets[3];
} Query;

INLINE unsigned axis_count(const Query *query) {
    return query->request & IR_FETCH_CUBE ? 2 : query->request & IR_FETCH_DIMENSIONS;
}

INLINE void read_operands(Query *query, const Lanes *row, unsigned slice) {
    unsigned dimensions = query->request & IR_FETCH_DIMENSIONS;
    unsigned unused_bits = 32 - (query->request & IR_FETCH_GATHER ? GATHER_OFFSET_BITS : OFFSET_BITS);
#define NEXT(Type) ((Type)load_ints(&(row++)->u32[slice * WIDTH]))
    UNROLLED for (unsigned axis = 0; axis < 3; axis++) query->at[axis] =
        axis < dimensions ? NEXT(Floats) : all_floats(0);
    query->layer = query->request & IR_FETCH_LAYER ? NEXT(Ints) : all(0);
    query->level = query->request & IR_FETCH_LEVEL ? NEXT(Ints) : all(0);
    for (unsigned i = 0; i < 2 && query->request & IR_FETCH_GRADIENTS; i++)
        for (unsigned axis = 0; axis < 3; axis++)
            query->gradients[i][axis] = axis < dimensions ? NEXT(Floats) : all_floats(0);
    for (unsigned axis = 0; axis < dimensions && query->request & IR_FETCH_OFFSETS; axis++)
        query->offsets[axis] = (Ints)(NEXT(Words) << unused_bits) >> unused_bits;
#undef NEXT
}

/* Idle lanes read what an active one does, which keeps them near it and off memory that may not exist. */
INLINE Words for_all_lanes(const Query *query, Words numbers) {
    if (query->active == low_bits(WIDTH)) return numbers;
    return (Words)pick(bits_mask(query->active), (Ints)numbers, all((int32_t)numbers[trailing_zeros(query->active)]));
}

INLINE Texels load(const Query *query, Words numbers, Ints is_border, const uint32_t *border) {
    unsigned bytes = ir_texel_bytes(query->format);
    Texels texels = load_texels(query->storage, bytes, for_all_lanes(query, numbers));
    UNROLLED for (unsigned i = 0; i < MOST_CHANNELS; i++) if (4 * i < bytes) texels.words[i] =
        pick(is_border, all((int32_t)border[i]), texels.words[i]);
    return texels;
}

INLINE void read_channels(const Query *query, const Texels *texels, Ints results[MOST_CHANNELS]) {
    UNROLLED for (unsigned channel = 0; channel < MOST_CHANNELS; channel++) results[channel] =
        channel_value(texels, query->format, channel);
}

/* Integer coordinates pass the sampler by, and give zero outside the texture, unless they come with a level. */
INLINE void fetch_by_index(const Query *query, Ints results[MOST_CHANNELS]) {
    static const uint32_t zeros[MOST_CHANNELS];
    const Image *image = &query->texture->image;
    Ints inside = below(query->level, all(image->level_count)), at[3];
    Level level =
        query->request & IR_FETCH_LEVEL ? level_numbered(image, query->level & inside) : same_level(image->levels);
    UNROLLED for (unsigned axis = 0; axis < 3; axis++) {
        at[axis] = axis == 2 && query->request & IR_FETCH_LAYER ? query->layer : (Ints)query->at[axis];
        if (query->request & IR_FETCH_OFFSETS && axis < axis_count(query))
            at[axis] = (Ints)((Words)at[axis] + (Words)query->offsets[axis]);
        if (query->request & IR_FETCH_LEVEL) at[axis] = clamp(at[axis], all(0), level.size[axis] - 1);
        inside &= below(at[axis], level.size[axis]);
    }
    Texels texels = load(query, texel_number(&level, at[0], at[1], at[2]) & (Words)inside, ~inside, zeros);
    read_channels(query, &texels, results);
}

/* Footprints. */

INLINE Ints position_on(const Query *query, const Level *level, unsigned axis) {
    const Texture *texture = query->texture;
    return position_of(query->at[axis], level->size[axis], texture->mode.edges[axis], texture->mode.normalised,
                       texture->coordinate_bits[axis]);
}

INLINE Ints slice_of(const Query *query, const Level *level, Ints face) {
    if (!(query->request & IR_FETCH_LAYER)) return face;
    Ints count = query->request & IR_FETCH_CUBE ? level->size[2] / CUBE_FACES : level->size[2];
    Ints layer = pick(below(query->layer, count), query->layer, count - 1);
    return query->request & IR_FETCH_CUBE ? layer * CUBE_FACES + face : layer;
}

INLINE void find_spans(const Query *query, const Level *level, bool linear, Span spans[3]) {
    UNROLLED for (unsigned axis = 0; axis < 3; axis++) {
        if (axis < axis_count(query))
            spans[axis] = span_at(position_on(query, level, axis),
                                  query->request & IR_FETCH_OFFSETS ? &query->offsets[axis] : NULL, level->size[axis],
                                  query->texture->mode.edges[axis], linear);
        else
            spans[axis] = (Span){.at = {axis == 2 ? slice_of(query, level, query->face) : all(0)}};
    }
}

INLINE Texels load_corner(const Query *query, const Level *level, const Span spans[3], unsigned x, unsigned y,
                          unsigned z) {
    return load(query, texel_number(level, spans[0].at[x], spans[1].at[y], spans[2].at[z]),
                spans[0].is_border[x] | spans[1].is_border[y] | spans[2].is_border[z], query->texture->border);
}

static void load_across_seams(const Query *query, const Level *level, Quad *quad, Ints is_corner[QUAD]) {
    Ints size = level->size[0], along_x, along_y;
    Ints left = first_neighbour(position_on(query, level, 0), true, &along_x);
    Ints top = first_neighbour(position_on(query, level, 1), true, &along_y);
    for (int i = 0; i < QUAD; i++) {
        Ints x = left + i % 2, y = top + i / 2, face = query->face;
        is_corner[i] = ~below(x, size) & ~below(y, size);
        cross_seam(size, &x, &y, &face);
        quad->texels[i] =
            load(query, texel_number(level, x, y, slice_of(query, level, face)), all(0), query->texture->border);
    }
}

/* A texel beyond a corner of a cube does not exist, so the other three share its weight. */
static void share_corner(Quad *quad, const Ints is_corner[QUAD]) {
    Ints lost = all(0);
    for (int i = 0; i < QUAD; i++) lost |= quad->weights[i] & is_corner[i];
    Ints third = (lost + 1) / 3;
    for (int i = 0; i < QUAD; i++) {
        quad->weights[i] = (quad->weights[i] + pick(is_corner[i ^ 3], lost - 2 * third, third)) & ~is_corner[i];
        quad->is_absent[i] = (quad->is_absent[i] & (lost == 0)) | is_corner[i];
    }
}

INLINE bool crosses_seams(const Query *query) { return query->request & IR_FETCH_CUBE && query->texture->seamless; }

INLINE void weigh_quad(Quad *quad, Ints total, Ints is_absent, const Span spans[3]) {
    share_in_plane(total, spans[0].fraction, spans[1].fraction, quad->weights);
    quad->is_absent[0] = is_absent;
    quad->is_absent[1] = is_absent | (spans[0].fraction == 0);
    quad->is_absent[2] = is_absent | (spans[1].fraction == 0);
    quad->is_absent[3] = quad->is_absent[1] | quad->is_absent[2];
}

/* Returns how many there are. */
INLINE unsigned weigh_quads(const Query *query, bool linear, Ints total, const Span spans[3], Quad *quads) {
    bool is_deep = axis_count(query) == 3 && linear;
    Ints far = is_deep ? second_share(total, spans[2].fraction, false) : all(0);
    weigh_quad(quads, total - far, total == 0, spans);
    if (is_deep) weigh_quad(quads + 1, far, (total == 0) | (spans[2].fraction == 0), spans);
    return 1 + is_deep;
}

/* The quads that share `total` at the level of that `number`. Returns how many. */
__attribute__((noinline)) static unsigned load_quads(const Query *query, Ints number, bool linear, Ints total,
                                                     Quad *quads) {
    Level level = level_numbered(&query->texture->image, number);
    Span spans[3];
    find_spans(query, &level, linear, spans);
    if (crosses_seams(query) && linear) {
        Ints is_corner[QUAD];
        for (unsigned axis = 0; axis < 2; axis++)
            first_neighbour(position_on(query, &level, axis), true, &spans[axis].fraction);
        weigh_quads(query, true, total, spans, quads);
        load_across_seams(query, &level, quads, is_corner);
        share_corner(quads, is_corner);
        return 1;
    }
    unsigned count = weigh_quads(query, linear, total, spans, quads);
    for (unsigned i = 0; i < count * QUAD; i++)
        quads[i / QUAD].texels[i % QUAD] = load_corner(query, &level, spans, i % 2, i / 2 % 2, i / QUAD);
    return count;
}

__attribute__((noinline)) static Ints blend_any(const Quad *quads, unsigned count, IrTexelFormat format,
                                                unsigned channel) {
    return blend(quads, count, format, channel);
}

INLINE void sample_nearest(const Query *query, const Level *level, Ints results[MOST_CHANNELS]) {
    Span spans[3];
    find_spans(query, level, false, spans);
    Texels texels = load_corner(query, level, spans, 0, 0, 0);
    read_channels(query, &texels, results);
}

/* Each texel goes through the filter alone. */
static void gather(const Query *query, Ints number, Ints results[QUAD]) {
    static const int order[QUAD] = {2, 3, 1, 0};
    unsigned channel = query->request >> IR_FETCH_CHANNEL_SHIFT;
    Level level = level_numbered(&query->texture->image, number);
    Quad quad;
    Ints is_corner[QUAD] = {0};
    if (crosses_seams(query))
        load_across_seams(query, &level, &quad, is_corner);
    else
        load_quads(query, number, true, all(WHOLE), &quad);
    for (int i = 0; i < QUAD; i++) {
        for (int k = 0; k < QUAD; k++) {
            quad.weights[k] = all(k == order[i] ? WHOLE : 0);
            quad.is_absent[k] = quad.weights[k] == 0;
        }
        if (crosses_seams(query)) share_corner(&quad, is_corner);
        results[i] = query->format.kind < IR_TEXEL_FLOAT ? channel_value(&quad.texels[order[i]], query->format, channel)
                                                         : blend_any(&quad, 1, query->format, channel);
    }
}

/* Mipmaps. */

/* A copy for what pictures are kept in: a plane of four bytes a texel, with a linear filter. */
INLINE void blend_picture(const Query *asked, IrTexelKind kind, Ints number, Ints fraction,
                          Ints results[MOST_CHANNELS]) {
    Query query; /* only what a plane needs is set */
    query.texture = asked->texture, query.storage = asked->storage, query.active = asked->active;
    query.request = 2, query.format = (IrTexelFormat){kind, 1, 4};
    query.at[0] = asked->at[0], query.at[1] = asked->at[1], query.face = all(0);
    Quad quads[2];
    unsigned count = mask_bits(fraction != 0) & query.active ? 2 : 1;
    for (unsigned q = 0; q < count; q++) {
        Level level = level_numbered(&query.texture->image, q ? number + ((fraction != 0) & 1) : number);
        Span spans[3];
        find_spans(&query, &level, true, spans);
        weigh_quad(&quads[q], q ? fraction : WHOLE - fraction, all(0), spans);
        UNROLLED for (unsigned i = 0; i < QUAD; i++) quads[q].texels[i].words[0] =
            load_corner(&query, &level, spans, i % 2, i / 2, 0).words[0];
    }
    UNROLLED for (unsigned channel = 0; channel < MOST_CHANNELS; channel++) results[channel] =
        blend(quads, count, query.format, channel);
}

INLINE bool is_picture(const Query *query, IrTexelKind kind) {
    return (query->request & ~(IR_FETCH_LEVEL | IR_FETCH_GRADIENTS)) == 2 && query->texture->mode.linear &&
           query->format.kind == kind && query->format.channel_bytes == 1 && query->format.channels == 4;
}

static void sample_levels(const Query *query, Ints detail, Ints results[MOST_CHANNELS]) {
    const Texture *texture = query->texture;
    detail = clamp(detail, all(texture->least_level), all(texture->most_level));
    if (!texture->linear_between_levels || query->request & IR_FETCH_GATHER) detail = (detail + WHOLE / 2) & -WHOLE;
    Ints number = detail >> FRACTION_BITS, fraction = detail & (WHOLE - 1);
    if (query->request & IR_FETCH_GATHER) {
        gather(query, number, results);
    } else if (is_picture(query, IR_TEXEL_SRGB)) {
        blend_picture(query, IR_TEXEL_SRGB, number, fraction, results);
    } else if (is_picture(query, IR_TEXEL_UNORM)) {
        blend_picture(query, IR_TEXEL_UNORM, number, fraction, results);
    } else if (texture->mode.linear || texture->linear_between_levels) {
        Quad quads[MOST_QUADS];
        unsigned count = load_quads(query, number, texture->mode.linear, WHOLE - fraction, quads);
        if (mask_bits(fraction != 0) & query->active)
            count += load_quads(query, number + ((fraction != 0) & 1), texture->mode.linear, fraction, &quads[count]);
        for (unsigned channel = 0; channel < MOST_CHANNELS; channel++)
            results[channel] = blend_any(quads, count, query->format, channel);
    } else {
        Level level = level_numbered(&texture->image, number);
        sample_nearest(query, &level, results);
    }
}

/* A pixel's footprint, from its two gradients or its two diagonals, whichever hold the longest. */
typedef struct {
    Floats major[3]; /* in the coordinates' own units */
    Floats length, width;
} Ellipse;

static Ellipse find_ellipse(const Query *query) {
    const Texture *texture = query->texture;
    const uint32_t *size = texture->image.levels[0].size;
    Ellipse ellipse = {.length = all_floats(-1)};
    for (int diagonal = 0; diagonal < 2; diagonal++) {
        Floats vectors[2][3], lengths[2];
        for (int i = 0; i < 2; i++) {
            Floats in_texels[3];
            for (int axis = 0; axis < 3; axis++) {
                Floats x = query->gradients[0][axis], y = query->gradients[1][axis];
                vectors[i][axis] = tamed(diagonal ? (i ? x - y : x + y) * (11.0F / 16) : i ? y : x, 0x1p60F);
                float scale = query->request & IR_FETCH_CUBE ? (float)size[0] / 2
                              : texture->mode.normalised     ? (float)size[axis]
                                                             : 1;
                in_texels[axis] = vectors[i][axis] * scale;
            }
            lengths[i] = estimate_length(in_texels);
        }
        for (int i = 0; i < 2; i++) {
            Ints longer = lengths[i] > ellipse.length;
            for (int axis = 0; axis < 3; axis++)
                ellipse.major[axis] = pick_floats(longer, vectors[i][axis], ellipse.major[axis]);
            ellipse.length = pick_floats(longer, lengths[i], ellipse.length);
            ellipse.width = pick_floats(longer, lengths[!i], ellipse.width);
        }
    }
    return ellipse;
}

/* The mean of samples spread along the footprint. Hardware places and weighs them otherwise, so this is only close. */
static void sample_anisotropic(const Query *query, const Ellipse *ellipse, Ints results[MOST_CHANNELS]) {
    const Texture *texture = query->texture;
    Floats step = larger(larger(ellipse->width, ellipse->length / (float)texture->anisotropy), all_floats(1));
    Floats count = larger(-round_down(-ellipse->length / step), all_floats(1)), sums[MOST_CHANNELS] = {0};
    Floats reach = larger(ellipse->length, step), spacing = (1 - step / reach) / larger(count - 1, all_floats(1));
    Query probe = *query;
    for (int i = 0; i < texture->anisotropy && mask_bits((float)i < count) & query->active; i++) {
        for (int axis = 0; axis < 3; axis++)
            probe.at[axis] = query->at[axis] + ellipse->major[axis] * spacing * ((float)i - (count - 1) / 2);
        sample_levels(&probe, level_for_length(step) + texture->level_bias, results);
        for (int channel = 0; channel < MOST_CHANNELS; channel++)
            sums[channel] += (Floats)(results[channel] & ((float)i < count));
    }
    for (int channel = 0; channel < MOST_CHANNELS; channel++) results[channel] = (Ints)(sums[channel] / count);
}

/* A gradient becomes the step that it makes over the cube's surface. */
static void enter_cube(Query *query) {
    Floats point[3], s, t;
    onto_cube(query->at, point);
    for (int i = 0; i < 2 && query->request & IR_FETCH_GRADIENTS; i++) {
        Floats *step = query->gradients[i];
        for (int axis = 0; axis < 3; axis++) step[axis] += query->at[axis];
        onto_cube(step, step);
        for (int axis = 0; axis < 3; axis++) step[axis] -= point[axis];
    }
    query->face = face_of(point, &s, &t);
    query->at[0] = round_down(s * 0x1p22F) * 0x1p-23F + 0.5F;
    query->at[1] = round_down(t * 0x1p22F) * 0x1p-23F + 0.5F;
}

static void sample_anything(Query *query, Ints results[MOST_CHANNELS]) {
    const Texture *texture = query->texture;
    if (query->request & IR_FETCH_CUBE) enter_cube(query);
    Ints detail = all(0);
    if (query->request & IR_FETCH_LEVEL)
        detail = to_ints(tamed((Floats)query->level, 2 * TEXTURE_MOST_LEVELS) * WHOLE) + texture->level_bias;
    if (query->request & IR_FETCH_GRADIENTS) {
        Ellipse ellipse = find_ellipse(query);
        if (texture->anisotropy > 1 && (query->request & IR_FETCH_DIMENSIONS) == 2) {
            sample_anisotropic(query, &ellipse, results);
            return;
        }
        detail = level_for_length(ellipse.length) + texture->level_bias;
    }
    sample_levels(query, detail, results);
}

INLINE uint32_t lanes_of(const Fetch *fetch, unsigned slice) {
    return fetch->lanes >> slice * WIDTH & (uint32_t)low_bits(WIDTH);
}

INLINE void start_query(const Fetch *fetch, unsigned slice, uint32_t request, IrTexelFormat format, Query *query) {
    query->active = lanes_of(fetch, slice);
    query->texture = fetch->texture;
    query->storage = (Storage){fetch->texels, fetch->texture->may_overread};
    query->request = request;
    query->format = format;
    query->face = all(0);
    read_operands(query, fetch->operands, slice);
}

INLINE void give_results(const Fetch *fetch, unsigned slice, uint32_t active, const Ints results[MOST_CHANNELS]) {
    UNROLLED for (unsigned channel = 0; channel < MOST_CHANNELS; channel++) {
        uint32_t *target = &fetch->results[channel].u32[slice * WIDTH];
        Ints values =
            active == low_bits(WIDTH) ? results[channel] : pick(bits_mask(active), results[channel], load_ints(target));
        memcpy(target, &values, sizeof values);
    }
}

__attribute__((noinline)) static void fetch_slice(const Fetch *fetch, unsigned slice) {
    Query query;
    Ints results[MOST_CHANNELS];
    start_query(fetch, slice, fetch->request, fetch->texture->mode.format, &query);
    if (!query.active) return;
    if (query.request & IR_FETCH_INTEGERS)
        fetch_by_index(&query, results);
    else
        sample_anything(&query, results);
    give_results(fetch, slice, query.active, results);
}

/* The common cases: a texture of one level, a request for nothing but coordinates, and no edge but a clamping one
 * within reach. Each is one long chain of dependent operations, so two slices go through it side by side. */

enum { TOGETHER = 2 };
#define each_of_two(i) UNROLLED for (unsigned i = 0; i < TOGETHER; i++)

/* Each lane's first texel. Returns the active lanes that need more care. A pair of texels may end past a clamped row.
 */
INLINE uint32_t find_first_texels(const Query *query, const Level *level, bool linear, Span spans[3]) {
    bool by_index = query->request & IR_FETCH_INTEGERS;
    Ints inside = all(-1);
    UNROLLED for (unsigned axis = 0; axis < 3; axis++) {
        Span *span = &spans[axis];
        span->at[0] = span->fraction = all(0);
        if (axis >= axis_count(query)) continue;
        span->at[0] = by_index ? (Ints)query->at[axis]
                               : first_neighbour(position_on(query, level, axis), linear, &span->fraction);
        Ints clear_of_edges = below(span->at[0], level->size[axis] - (linear ? 1 : 0));
        if (by_index || query->texture->mode.edges[axis] != IR_EDGE_CLAMP || !query->storage.may_overread) {
            inside &= clear_of_edges;
            continue;
        }
        span->at[0] = clamp(span->at[0], all(0), level->size[axis] - 1);
        span->fraction &= clear_of_edges;
    }
    return query->active & ~mask_bits(inside);
}

INLINE bool fetch_quickly(const Query queries[TOGETHER], bool linear, Ints results[TOGETHER][MOST_CHANNELS]) {
    Level level = same_level(queries->texture->image.levels);
    IrTexelFormat format = queries->format;
    Span spans[TOGETHER][3];
    Words numbers[TOGETHER];
    uint32_t astray = 0;
    each_of_two(i) astray |= find_first_texels(&queries[i], &level, linear, spans[i]);
    if (astray) return false;
    each_of_two(i) numbers[i] =
        for_all_lanes(&queries[i], texel_number(&level, spans[i][0].at[0], spans[i][1].at[0], spans[i][2].at[0]));

    Ints fractions = all(0);
    each_of_two(i) fractions |= spans[i][0].fraction | spans[i][1].fraction | spans[i][2].fraction;
    if (!linear || (format.channel_bytes == 4 && !mask_bits(fractions != 0))) {
        each_of_two(i) {
            Texels texels = load_texels(queries->storage, ir_texel_bytes(format), numbers[i]);
            read_channels(queries, &texels, results[i]);
            if (!linear) continue;
            UNROLLED for (unsigned k = 0; k < format.channels; k++) results[i][k] = canonical((Floats)results[i][k]);
        }
        return true;
    }
    Quad quads[TOGETHER][2];
    unsigned count = axis_count(queries) - 1;
    UNROLLED for (unsigned row = 0; row < 2 * count; row++) {
        each_of_two(i) {
            Words down = (Words)(spans[i][1].fraction != 0) & level.pitch;
            Words back = (Words)(spans[i][2].fraction != 0) & level.pitch * (Words)level.size[1];
            load_pairs(queries->storage, ir_texel_bytes(format), numbers[i] + row % 2 * down + row / 2 * back,
                       &quads[i][row / 2].texels[row % 2 * 2]);
        }
    }
    each_of_two(i) weigh_quads(queries, true, all(WHOLE), spans[i], quads[i]);
    UNROLLED for (unsigned channel = 0; channel < MOST_CHANNELS; channel++) each_of_two(i) results[i][channel] =
        blend(quads[i], count, format, channel);
    return true;
}

INLINE void fetch_as(const Fetch *fetch, uint32_t request, IrTexelFormat format) {
    bool linear = !(request & IR_FETCH_INTEGERS) && format.kind >= IR_TEXEL_FLOAT && fetch->texture->mode.linear;
    for (unsigned slice = 0; slice < WARP_SIZE / WIDTH; slice += TOGETHER) {
        /* An idle slice is replaced by its partner. */
        uint32_t first = lanes_of(fetch, slice), second = lanes_of(fetch, slice + 1);
        if (!first && !second) continue;
        unsigned slices[TOGETHER] = {slice + !first, slice + !!second};
        Query queries[TOGETHER];
        Ints results[TOGETHER][MOST_CHANNELS];
        each_of_two(i) start_query(fetch, slices[i], request, format, &queries[i]);
        if (linear ? fetch_quickly(queries, true, results) : fetch_quickly(queries, false, results))
            each_of_two(i) give_results(fetch, slices[i], queries[i].active, results[i]);
        else
            each_of_two(i) fetch_slice(fetch, slice + i);
    }
}

/* The cases that have copies of their own: a name, the request, and the format. FLOAT stands for any 32 bits. */
// clang-format off
#define EACH_COMMON_CASE(f)                                                                                            \
    f(index, 1 | IR_FETCH_INTEGERS, FLOAT, 4, 1)                                                                       \
    f(index, 1 | IR_FETCH_INTEGERS, FLOAT, 4, 4)                                                                       \
    f(plane, 2, FLOAT, 4, 1)                                                                                           \
    f(plane, 2, FLOAT, 4, 4)                                                                                           \
    f(plane, 2, UNORM, 1, 1)                                                                                           \
    f(plane, 2, UNORM, 1, 4)                                                                                           \
    f(plane, 2, UNSIGNED, 1, 4)                                                                                        \
    f(volume, 3, FLOAT, 4, 1)                                                                                          \
    f(volume, 3, UNORM, 1, 1)
// clang-format on

#define DEFINE_CASE(name, request, kind, bytes, channels)                                                              \
    __attribute__((noinline)) static void fetch_##name##_##kind##_##channels(const Fetch *fetch) {                     \
        fetch_as(fetch, request, (IrTexelFormat){IR_TEXEL_##kind, bytes, channels});                                   \
    }
EACH_COMMON_CASE(DEFINE_CASE)

#define CASE_KEY(request, kind, bytes, channels) ((request) << 12 | (kind) << 8 | (bytes) << 4 | (channels))
#define CALL_CASE(name, request, kind, bytes, channels)                                                                \
    case CASE_KEY(request, IR_TEXEL_##kind, bytes, channels):                                                          \
        fetch_##name##_##kind##_##channels(fetch);                                                                     \
        break;
#define PASTE(name, width) name##width
#define OF_WIDTH(name, width) PASTE(name, width)

void OF_WIDTH(texture_fetch_, WIDTH)(const Fetch *fetch) {
    IrTexelFormat format = fetch->texture->mode.format;
    unsigned kind = format.channel_bytes == 4 ? IR_TEXEL_FLOAT : format.kind;
    switch (fetch->texture->image.level_count > 1
                ? 0
                : CASE_KEY(fetch->request, kind, format.channel_bytes, format.channels)) {
        EACH_COMMON_CASE(CALL_CASE)
    default:
        for (unsigned slice = 0; slice < WARP_SIZE / WIDTH; slice++) fetch_slice(fetch, slice);
    }
}
