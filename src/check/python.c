#include "check/python.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The last is what faulthandler prints with, from signal handlers. */
static struct {
    int (*is_initialised)(void);
    void *(*this_thread)(void);
    void (*dump_traceback)(int fd, void *thread);
} python;

static void find_python(void) {
    python.is_initialised = (__typeof__(python.is_initialised))dlsym(RTLD_DEFAULT, "Py_IsInitialized");
    python.this_thread = (__typeof__(python.this_thread))dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    python.dump_traceback = (__typeof__(python.dump_traceback))dlsym(RTLD_DEFAULT, "_Py_DumpTraceback");
}

bool python_is_present(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_python);
    return python.is_initialised;
}

bool python_holds(const void *address) {
    Dl_info interpreter, code;
    return python_is_present() && dladdr((void *)python.is_initialised, &interpreter) && dladdr(address, &code) &&
           code.dli_fbase == interpreter.dli_fbase;
}

static int run_script(void *script) {
    int (*run)(const char *, void *) = (__typeof__(run))dlsym(RTLD_DEFAULT, "PyRun_SimpleStringFlags");
    if (run) run(script, NULL);
    return 0;
}

/* Numba has no setting for this, only an argument of each function's decorator. */
void python_ask_for_lines(void) {
    static char script[] = "exec('''\n"
                           "import sys\n"
                           "module = sys.modules.get('numba.cuda.dispatcher')\n"
                           "plain = getattr(module, 'compile_cuda', None)\n"
                           "def with_lines(*arguments, **options):\n"
                           "    if 'lineinfo' in options and not options.get('debug'):\n"
                           "        options['lineinfo'] = True\n"
                           "    return plain(*arguments, **options)\n"
                           "if plain:\n"
                           "    module.compile_cuda = with_lines\n"
                           "''', {})";
    int (*call_later)(int (*)(void *), void *) = (__typeof__(call_later))dlsym(RTLD_DEFAULT, "Py_AddPendingCall");
    if (python_is_present() && call_later && python.is_initialised()) call_later(run_script, script);
}

char *python_traceback(void) {
    void *thread =
        python_is_present() && python.dump_traceback && python.is_initialised() ? python.this_thread() : NULL;
    int fd = thread ? memfd_create("traceback", MFD_CLOEXEC) : -1;
    if (fd < 0) return NULL;
    python.dump_traceback(fd, thread);
    off_t length = lseek(fd, 0, SEEK_CUR);
    char *text = length > 0 ? calloc(1, (size_t)length + 1) : NULL;
    if (text && pread(fd, text, (size_t)length, 0) != length) *text = '\0';
    close(fd);
    return text;
}

/* Surrogates stand for the bytes of a name that was not UTF-8. */
static char *put_character(char *to, unsigned code) {
    if (code < 0x80 || code >> 8 == 0xdc) return *to = (char)code, to + 1;
    unsigned following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *to++ = (char)(0xff80 >> following | code >> 6 * following);
    while (following--) *to++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return to;
}

static void unescape(const char *from, const char *end, char *to) {
    while (from < end) {
        unsigned code;
        int length = 0;
        if (sscanf(from, "\\x%2x%n", &code, &length) != 1 && sscanf(from, "\\u%4x%n", &code, &length) != 1 &&
            sscanf(from, "\\U%8x%n", &code, &length) != 1)
            code = (unsigned char)*from;
        to = put_character(to, code);
        from += length ? length : 1;
    }
    *to = '\0';
}

bool python_next_frame(const char **rest, char file[PATH_MAX], uint32_t *line) {
    static const char before[] = "  File \"", after[] = "\", line ";
    for (const char *name; *rest && (name = strstr(*rest, before));) {
        name += strlen(before);
        if (!(*rest = strstr(name, after))) break;
        *line = (uint32_t)strtoul(*rest + strlen(after), NULL, 10);
        if (*name == '<' || !*line || *rest - name >= PATH_MAX) continue;
        unescape(name, *rest, file);
        return true;
    }
    return false;
}
