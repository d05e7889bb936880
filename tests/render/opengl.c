#include "opengl.h"

#include "../../render/host/space.h"

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__asm__(".pushsection .rodata\nreference_glsl: .incbin \"" REFERENCE_GLSL "\"\n.byte 0\n.popsection");
extern const char reference_glsl[] __attribute__((visibility("hidden")));

enum { MOST_DRAWS = 8 };

static struct {
    struct {
        GLuint program, vertices, texture;
        GLenum primitive;
        GLsizei count, at_once;
        RenderAlpha alpha;
    } draws[MOST_DRAWS];
    uint32_t draw_count;
    RenderView view;
    bool is_exact;
} gl;

static void require(bool condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "OpenGL: %s\n", what);
    exit(1);
}

static EGLDisplay open_display(bool on_gpu) {
    if (!on_gpu) {
        setenv("LIBGL_ALWAYS_SOFTWARE", "1", 1);
        setenv("GALLIUM_DRIVER", "llvmpipe", 1);
        return eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    }
    EGLDeviceEXT device = NULL;
    EGLint count = 0;
    PFNEGLQUERYDEVICESEXTPROC query = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    require(query && query(1, &device, &count) && count, "EGL has no device");
    return eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
}

const char *opengl_open(bool on_gpu) {
    EGLDisplay display = open_display(on_gpu);
    require(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API), "EGL does not start");
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5, EGL_NONE};
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    require(context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context), "there is no version 4.5");
    static char name[256];
    snprintf(name, sizeof name, "%s, OpenGL %s", glGetString(GL_RENDERER), glGetString(GL_VERSION));
    return name;
}

static void add_stage(GLuint program, GLenum type, const char *name, const char *settings) {
    char log[4096];
    GLuint shader = glCreateShader(type);
    glShaderSource(shader, 4, (const char *[]){"#version 450\n#define ", name, settings, reference_glsl}, NULL);
    glCompileShader(shader);
    GLint is_compiled;
    glGetShaderiv(shader, GL_COMPILE_STATUS, &is_compiled);
    glGetShaderInfoLog(shader, sizeof log, NULL, log);
    require(is_compiled, log);
    glAttachShader(program, shader);
}

static GLuint make_program(OpenglShaders shaders, const RenderMaterial *material, int corners) {
    char settings[256];
    snprintf(settings, sizeof settings,
             "\n#define TERRAIN %d\n#define TEXTURED %d\n#define CUT_OUT %d\n#define BLENDED %d\n#define CORNERS %d\n",
             shaders == OPENGL_TERRAIN, material->maps[RENDER_MAP_COLOUR] != NULL, material->alpha == RENDER_CUT_OUT,
             material->alpha == RENDER_BLENDED, corners);
    GLuint program = glCreateProgram();
    add_stage(program, GL_VERTEX_SHADER, "VERTEX", settings);
    if (shaders == OPENGL_TERRAIN) add_stage(program, GL_TESS_CONTROL_SHADER, "CONTROL", settings);
    if (shaders == OPENGL_TERRAIN) add_stage(program, GL_TESS_EVALUATION_SHADER, "EVALUATION", settings);
    if (shaders == OPENGL_EXPLODE) add_stage(program, GL_GEOMETRY_SHADER, "GEOMETRY", settings);
    add_stage(program, GL_FRAGMENT_SHADER, "FRAGMENT", settings);
    glLinkProgram(program);
    glUseProgram(program);
    require(!glGetError(), "the shaders do not link");
    return program;
}

/* The usual perspective, upside down so that the first row is the top one here too. */
static void set_camera(GLuint program, const RenderView *view) {
    const RenderCamera *c = &view->camera;
    Vector eye = vector_of(c->eye), ahead = unit(minus(vector_of(c->target), eye));
    Vector right = unit(cross(ahead, vector_of(c->up))), up = cross(right, ahead);
    double focal = 1 / tan(radians(c->field_of_view) / 2), depth = c->far - c->near;
    Vector axes[] = {times(right, focal * view->height / view->width), times(up, -focal),
                     times(ahead, (c->far + c->near) / depth), ahead};
    float rows[4][4];
    for (int i = 0; i < 4; i++) {
        vector_store(rows[i], axes[i]);
        rows[i][3] = (float)(-dot(axes[i], eye) - (i == 2 ? 2 * c->far * c->near / depth : 0));
    }
    glUniformMatrix4fv(glGetUniformLocation(program, "to_clip"), 1, GL_TRUE, *rows);
    glUniform1f(glGetUniformLocation(program, "pixels_per_slope"), (float)(focal * view->height / 2));
}

#define SET(kind, name, ...) glUniform##kind(glGetUniformLocation(program, name), __VA_ARGS__)

static void set_uniforms(GLuint program, const RenderView *view, const RenderObject *object,
                         const RenderMaterial *material) {
    const float(*m)[4] = object->to_world;
    float inverse_transpose[3][3];
    for (int i = 0; i < 3; i++)
        vector_store(inverse_transpose[i], times(cross(vector_of(m[(i + 1) % 3]), vector_of(m[(i + 2) % 3])),
                                                 1 / dot(vector_of(m[0]), cross(vector_of(m[1]), vector_of(m[2])))));
    set_camera(program, view);
    SET(Matrix4x3fv, "to_world", 1, GL_TRUE, *m);
    SET(Matrix3fv, "normal_to_world", 1, GL_TRUE, *inverse_transpose);
    SET(3fv, "eye", 1, view->camera.eye);
    SET(3fv, "centre", 1, view->centre);
    SET(3fv, "sky", 1, view->sky);
    SET(3fv, "ground", 1, view->ground);
    SET(3fv, "light_directions[0]", 1, view->lights[0].direction);
    SET(3fv, "light_directions[1]", 1, view->lights[1].direction);
    SET(3fv, "light_colours[0]", 1, view->lights[0].colour);
    SET(3fv, "light_colours[1]", 1, view->lights[1].colour);
    SET(4fv, "material_colour", 1, material->colour);
    SET(1f, "radius", view->radius);
    SET(1f, "time", view->time);
    SET(1f, "metallic", material->metallic);
    SET(1f, "material_roughness", material->roughness);
    SET(1f, "cutoff", material->cutoff);
}

/* Returns the number of indices. */
static GLsizei upload_mesh(const RenderMesh *mesh, int corners, bool as_patches) {
    static const struct {
        GLint size;
        size_t offset;
    } attributes[] = {{3, offsetof(RenderVertex, position)},
                      {3, offsetof(RenderVertex, normal)},
                      {2, offsetof(RenderVertex, uv)},
                      {4, offsetof(RenderVertex, colour)}};
    GLuint buffers[2];
    glGenBuffers(2, buffers);
    glBindBuffer(GL_ARRAY_BUFFER, buffers[0]);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(mesh->vertex_count * sizeof(RenderVertex)), mesh->vertices,
                 GL_STATIC_DRAW);
    for (GLuint i = 0; i < 4; i++) {
        glVertexAttribPointer(i, attributes[i].size, GL_FLOAT, GL_FALSE, sizeof(RenderVertex),
                              (void *)attributes[i].offset);
        glEnableVertexAttribArray(i);
    }
    const int *order = as_patches ? (const int[]){0, 1, 2, 3} : (const int[]){0, 1, 2, 0, 2, 3};
    size_t each = as_patches ? corners : 3 * (corners - 2), count = each * mesh->face_count;
    uint32_t *indices = malloc(count * sizeof *indices);
    require(indices, "out of memory");
    for (size_t i = 0; i < count; i++) indices[i] = mesh->faces[i / each].corners[order[i % each]];
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, buffers[1]);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, (GLsizeiptr)(count * sizeof *indices), indices, GL_STATIC_DRAW);
    free(indices);
    return (GLsizei)count;
}

static GLuint upload_texture(const RenderTexture *from) {
    static const GLint wraps[] = {GL_REPEAT, GL_CLAMP_TO_EDGE, GL_MIRRORED_REPEAT};
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, from->is_srgb ? GL_SRGB8_ALPHA8 : GL_RGBA8, (GLsizei)from->width,
                 (GLsizei)from->height, 0, GL_RGBA, GL_UNSIGNED_BYTE, from->rgba);
    glGenerateMipmap(GL_TEXTURE_2D);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, wraps[from->wrap[0]]);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, wraps[from->wrap[1]]);
    return texture;
}

static void make_target(const RenderView *view, bool is_exact) {
    GLuint framebuffer, buffers[2];
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glCreateRenderbuffers(2, buffers);
    GLsizei width = (GLsizei)view->width, height = (GLsizei)view->height;
    glNamedRenderbufferStorage(buffers[0], is_exact ? GL_RGBA32F : GL_SRGB8_ALPHA8, width, height);
    glNamedRenderbufferStorage(buffers[1], GL_DEPTH_COMPONENT24, width, height);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, buffers[0]);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, buffers[1]);
    glViewport(0, 0, width, height);
    glEnable(GL_FRAMEBUFFER_SRGB);
    glEnable(GL_DEPTH_TEST);
    glFrontFace(GL_CW); /* the image is upside down */
    (view->cull ? glEnable : glDisable)(GL_CULL_FACE);
    glCullFace(view->cull == RENDER_CULL_FRONT ? GL_FRONT : GL_BACK);
    glBlendFuncSeparate(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA, GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
}

void opengl_set_scene(const RenderScene *scene, const RenderView *view, OpenglShaders shaders, bool is_exact) {
    require(scene->object_count <= MOST_DRAWS, "too many objects");
    gl.draw_count = scene->object_count;
    gl.view = *view;
    gl.is_exact = is_exact;
    for (uint32_t i = 0; i < scene->object_count; i++) {
        const RenderMesh *mesh = &scene->meshes[scene->objects[i].mesh];
        const RenderMaterial *material = &scene->materials[scene->objects[i].material];
        int corners = mesh->faces->corners[3] == RENDER_NO_CORNER ? 3 : 4;
        glPatchParameteri(GL_PATCH_VERTICES, corners);
        glGenVertexArrays(1, &gl.draws[i].vertices);
        glBindVertexArray(gl.draws[i].vertices);
        gl.draws[i].count = upload_mesh(mesh, corners, shaders == OPENGL_TERRAIN);
        /* llvmpipe 22.3 garbles a draw that tessellates to more than 65536 points. */
        gl.draws[i].at_once = shaders == OPENGL_TERRAIN ? corners : gl.draws[i].count;
        gl.draws[i].primitive = shaders == OPENGL_TERRAIN ? GL_PATCHES : GL_TRIANGLES;
        gl.draws[i].texture = material->maps[RENDER_MAP_COLOUR] ? upload_texture(material->maps[RENDER_MAP_COLOUR]) : 0;
        gl.draws[i].alpha = material->alpha;
        gl.draws[i].program = make_program(shaders, material, corners);
        set_uniforms(gl.draws[i].program, view, &scene->objects[i], material);
    }
    make_target(view, is_exact);
    require(!glGetError(), "the scene was refused");
}

void opengl_draw(void) {
    glDepthMask(GL_TRUE);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    for (uint32_t i = 0; i < gl.draw_count; i++) {
        bool blends = gl.draws[i].alpha == RENDER_BLENDED;
        (blends ? glEnable : glDisable)(GL_BLEND);
        glDepthMask(!blends);
        glUseProgram(gl.draws[i].program);
        glBindVertexArray(gl.draws[i].vertices);
        glBindTexture(GL_TEXTURE_2D, gl.draws[i].texture);
        for (GLsizei first = 0; first < gl.draws[i].count; first += gl.draws[i].at_once)
            glDrawElements(gl.draws[i].primitive, gl.draws[i].at_once, GL_UNSIGNED_INT,
                           (void *)(first * sizeof(GLuint)));
    }
    glFinish();
}

void opengl_read(uint8_t *rgba) {
    GLsizei width = (GLsizei)gl.view.width, height = (GLsizei)gl.view.height;
    size_t count = (size_t)width * height * 4;
    float *exact = gl.is_exact ? calloc(count, sizeof *exact) : NULL;
    glReadPixels(0, 0, width, height, GL_RGBA, exact ? GL_FLOAT : GL_UNSIGNED_BYTE, exact ? (void *)exact : rgba);
    require(!glGetError(), "the frame was refused");
    for (size_t i = 0; exact && i < count; i++) {
        double alpha = exact[i | 3], light = alpha > 0 ? fmin(exact[i] / alpha, 1) : 0;
        double encoded = light > 0.0031308 ? 1.055 * pow(light, 1 / 2.4) - 0.055 : 12.92 * light;
        rgba[i] = (uint8_t)lround(255 * (i % 4 == 3 ? alpha : encoded));
    }
    free(exact);
}

double agreement(const uint8_t *a, const uint8_t *b, uint32_t pixels) {
    uint32_t covered = 0, close = 0;
    for (uint32_t i = 0; i < pixels; i++, a += 4, b += 4) {
        if (!a[3] && !b[3]) continue;
        covered++;
        close += abs(a[0] - b[0]) <= 2 && abs(a[1] - b[1]) <= 2 && abs(a[2] - b[2]) <= 2 && abs(a[3] - b[3]) <= 2;
    }
    return covered ? (double)close / covered : 0;
}
