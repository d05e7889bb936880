/* lockstep manual: the table of commands as a man page. */
#include "cli/help.h"
#include "tool/text.h"

#include <string.h>

/* Text in backquotes is bold. */
static void print_text(const char *text) {
    fputs("\\&", stdout);
    for (bool bold = false; *text; text++) {
        if (*text == '`')
            fputs((bold = !bold) ? "\\fB" : "\\fR", stdout);
        else if (*text == '\n')
            fputs("\n\\&", stdout);
        else if (strchr("-\\'", *text))
            fputs(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : "\\(aq", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

/* Lines that start with a space keep their layout. */
static void print_paragraphs(const char *text) {
    puts(".PP");
    char *rest = text_format("%s", text);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (*line == ' ') puts(".nf");
        if (*line) print_text(line);
        if (*line == ' ' || !*line) puts(*line ? ".fi" : ".PP");
    }
}

static void print_command(const Command *command) {
    printf(".SS lockstep %s\n", command->name);
    Words forms = {0};
    words_split(&forms, command->usage, "\n");
    vec_each(form, &forms) {
        print_text(text_format("`lockstep %s` %s", command->name, *form));
        puts(".br");
    }
    print_paragraphs(command->description);
    command_each_option(option, command) {
        puts(".TP");
        print_text(text_format("`%s`", help_synopsis(option)));
        print_text(option->help);
    }
    if (command->notes) print_paragraphs(command->notes);
    if (!command->examples) return;
    puts(".PP\nExamples:\n.RS\n.EX");
    print_text(command->examples);
    puts(".EE\n.RE");
}

static int run(int argc, char **argv) {
    if (argc > 1 && !option_take((Option[]){{0}}, argc, argv, &(int){1})) quit("manual takes no arguments");
    puts(".TH LOCKSTEP 1 \"\" \"lockstep " LOCKSTEP_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nlockstep \\- a software GPU\n"
         ".SH SYNOPSIS");
    print_text("`lockstep` COMMAND [ARGS...] | `--help` | `--version`");
    puts(".SH DESCRIPTION\n" LOCKSTEP_PURPOSE);
    for (const Command *const *command = commands; *command; command++) {
        printf(".TP 12\n.B %s\n", (*command)->name);
        print_text((*command)->purpose);
    }
    puts(".SH COMMANDS");
    for (const Command *const *command = commands; *command; command++) print_command(*command);
    puts(".SH SEE ALSO");
    print_text("The pages in lockstep's `docs` folder, which a package has under `share`. `settings.md` lists the "
               "environment variables, and describes the cache.");
    return fflush(stdout) ? EXIT_LOCKSTEP : 0;
}

const Command manual_command = {
    .name = "manual",
    .run = run,
    .purpose = "print the man page",
    .usage = "> FILE",
    .description = "Prints the man page, in roff. A package installs it.",
    .examples = "lockstep manual | man -l -",
};
