/* lockstep completion: the table of commands, for each shell. What is not ours to complete is taken to be a file. */
#include "cli/commands.h"
#include "model/gpu_model.h"
#include "tool/text.h"

#include <string.h>

/* Separated by spaces. Empty if they are not known. */
static const char *choices_of(const char *value) {
    char *choices = text_format("%s", strchr(value, '|') ? value : "");
    for (char *bar = choices; (bar = strchr(bar, '|'));) *bar = ' ';
    for (const BuiltInModel *model = built_in_models; !strcmp(value, "MODEL") && model->name; model++)
        choices = text_format("%s%s%s", choices, *choices ? " " : "", model->name);
    return choices;
}

/* A command whose whole usage is a choice takes one. */
static const char *operands_of(const Command *command) {
    return strchr(command->usage, ' ') ? "" : choices_of(command->usage);
}

/* In single quotes, which hold no escapes in any of the shells as long as these characters are left out. */
static const char *quoted(const char *text) {
    char *result = text_format("'%s'", text);
    for (char *letter = result + 1; letter[1]; letter++)
        if (strchr("'\\\n", *letter)) *letter = *letter == '\'' ? '`' : ' ';
    return result;
}

/* Sets `offered`, from $command, $before and $word. bash and zsh both read it. */
static void print_offers(void) {
    puts("    case $command:$before:$word in");
    const char *names = "";
    for (const Command *const *command = commands; *command; command++) {
        const char *name = (*command)->name, *options = "--help";
        names = text_format("%s%s ", names, name);
        command_each_option(option, *command) {
            options = text_format("%s --%s", options, option_long_name(option));
            if (option->value && *choices_of(option->value))
                printf("    %s:--%s:*) offered='%s' ;;\n", name, option_long_name(option), choices_of(option->value));
        }
        printf("    %s:*:-*) offered='%s' ;;\n", name, options);
        if (*operands_of(*command)) printf("    %s:*) offered='%s' ;;\n", name, operands_of(*command));
    }
    printf("    :*:-*) offered='--help --version' ;;\n    :* | help:*) offered='%s' ;;\n    esac\n", names);
}

static void print_bash(void) {
    puts("_lockstep() {\n"
         "    local command='' word=$2 before=$3 offered=''\n"
         "    [ \"$COMP_CWORD\" = 1 ] || command=${COMP_WORDS[1]}\n"
         "    [ \"$before\" != = ] || before=${COMP_WORDS[COMP_CWORD - 2]}");
    print_offers();
    puts("    mapfile -t COMPREPLY < <(compgen -W \"$offered\" -- \"$word\")\n"
         "}\n"
         "complete -o default -F _lockstep lockstep");
}

static void print_zsh(void) {
    puts("#compdef lockstep\n"
         "_lockstep() {\n"
         "    local command='' word=$words[CURRENT] before=$words[CURRENT-1] offered=''\n"
         "    (( CURRENT == 2 )) || command=$words[2]");
    print_offers();
    puts("    compadd -- ${=offered} || _files\n"
         "}\n"
         "if [[ $funcstack[1] == _lockstep ]]; then _lockstep; else compdef _lockstep lockstep; fi");
}

static void print_fish(void) {
    puts("complete -c lockstep -n __fish_use_subcommand -l version\ncomplete -c lockstep -l help");
    for (const Command *const *command = commands; *command; command++) {
        const char *name = (*command)->name;
        const char *start = text_format("complete -c lockstep -n '__fish_seen_subcommand_from %s'", name);
        printf("complete -c lockstep -n __fish_use_subcommand -f -a %s -d %s\n", name, quoted((*command)->purpose));
        if (*operands_of(*command)) printf("%s -f -a '%s'\n", start, operands_of(*command));
        command_each_option(option, *command) {
            const char *choices = option->value ? choices_of(option->value) : "";
            const char *value = *choices ? text_format(" -x -a '%s'", choices) : option->value ? " -r" : "";
            printf("%s -l %s%s -d %s\n", start, option_long_name(option), value, quoted(option->help));
        }
    }
}

static int run(int argc, char **argv) {
    if (argc > 1) option_take((Option[]){{0}}, argc, argv, &(int){1});
    if (argc != 2 || !is_one_of(argv[1], "bash zsh fish")) quit("completion takes bash, zsh or fish");
    (*argv[1] == 'b' ? print_bash : *argv[1] == 'z' ? print_zsh : print_fish)();
    return fflush(stdout) ? EXIT_LOCKSTEP : 0;
}

const Command completion_command = {
    .name = "completion",
    .run = run,
    .purpose = "print a script that completes commands and options in a shell",
    .usage = "bash|zsh|fish",
    .description = "Prints the script for that shell. A package installs all three.",
    .examples = "source <(lockstep completion bash)\n"
                "lockstep completion fish | source",
};
