#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RENDERERS = 8 };

static struct {
    const char *name;
    Renderer *renderer;
} made[MOST_RENDERERS];

/* The compiled shaders are in the folder where the tests run. */
static char *read_ptx(const char *shaders) {
    char path[256], *text = NULL;
    snprintf(path, sizeof path, "%s.ptx", shaders);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    assert_true(getdelim(&text, &(size_t){0}, '\0', file) > 0);
    fclose(file);
    return text;
}

Renderer *renderer_for(const char *shaders) {
    int i = 0;
    while (made[i].name && strcmp(made[i].name, shaders ? shaders : "")) i++;
    if (!made[i].name) {
        char *ptx = shaders ? read_ptx(shaders) : NULL;
        made[i].name = shaders ? shaders : "";
        made[i].renderer = render_create(ptx);
        free(ptx);
    }
    return made[i].renderer;
}

int destroy_renderers(void **state) {
    (void)state;
    for (int i = 0; i < MOST_RENDERERS; i++) render_destroy(made[i].renderer);
    return 0;
}

const uint8_t *draw(const char *shaders, const RenderScene *scene, const RenderView *view) {
    static uint8_t *rgba;
    free(rgba);
    rgba = calloc(view->width, view->height * 4);
    Renderer *renderer = renderer_for(shaders);
    if (!render_set_scene(renderer, scene) || !render_draw(renderer, view) || !render_read(renderer, rgba))
        fail_msg("%s", render_error(renderer));
    return rgba;
}
