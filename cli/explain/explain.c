/* gemmex explain: whether a product is right, and if not, why. */
#include "commands.h"
#include "common/device.h"
#include "common/util.h"
#include "explain/causes.h"
#include "formats/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: gemmex explain A B D [D2] [options]\n"
    "Computes the exact product of two matrices, says whether each result is right, shows where "
    "it\n"
    "is not, and names the cause if a known fault reproduces it. The files are .npy or text.\n"
    "It exits with 0 if the results are right, 1 if not, and 2 on bad input.\n" OPERAND_USAGE
    "  --json                  print JSON\n"
    "example: gemmex explain a.csv b.csv cpu.csv gpu.csv --a-type u8 --a-zero-point 128\n"
    "example: gemmex explain a.txt b.txt d.txt -m 2 -n 4 -k 4 --order column\n";

enum { MOST_RESULTS = 2, SHOWN_ERRORS = 3 };

/* Those that repeat a result bit for bit come before the one that only bounds it. */
static sentence cause_of(const suspect *result) {
    static cause_finder *const finders[] = {find_saturated_pairs, find_misreading,
                                            find_missed_tail,     find_tf32_inputs,
                                            find_shifted_inputs,  find_float_sum};
    sentence cause = {""};
    for (int i = 0; i < COUNT(finders) && !finders[i](result, &cause);)
        i++;
    return cause;
}

static void print_verdict(const char *path, const suspect *result) {
    const evidence *of = result->of;
    if (result->wrong_count == 0) {
        printf("%s: right%s\n", path, of->is_integer ? "" : ", within the usual error of a sum");
        return;
    }
    sentence where = {""};
    describe_errors(result, &where);
    printf("%s: wrong in %" PRId64 " of %" PRId64 " elements\n  where: %s (counting from 0)\n",
           path, result->wrong_count, of->m * of->n, where.text);
    const int digits = of->is_integer ? 17 : 9;
    for (int64_t i = 0, shown = 0; i < of->m * of->n && shown < SHOWN_ERRORS; i++)
        if (is_wrong(result, i))
            printf("  %s D[%" PRId64 "][%" PRId64 "] is %.*g, and should be %.*g\n",
                   shown++ ? "      " : "first:", i / of->n, i % of->n, digits, result->values[i],
                   digits, of->exact[i]);
    const sentence cause = cause_of(result);
    printf("  cause: %s\n",
           cause.text[0] ? cause.text : "unknown: no known fault reproduces this result");
}

static void write_verdict(json_writer *json, const char *path, const suspect *result) {
    json_open(json, NULL, '{');
    json_string(json, "file", path);
    json_boolean(json, "right", result->wrong_count == 0);
    json_integer(json, "wrong_elements", result->wrong_count);
    if (result->wrong_count > 0) {
        sentence where = {""};
        describe_errors(result, &where);
        json_string(json, "where", where.text);
        const sentence cause = cause_of(result);
        json_string(json, "cause", cause.text[0] ? cause.text : "unknown");
    }
    json_close(json, '}');
}

static void report(const evidence *of, char *const *paths, const suspect *results, int count,
                   bool in_json) {
    if (!in_json) {
        printf("A is %" PRId64 " x %" PRId64 " of %s, and B is %" PRId64 " x %" PRId64 " of %s.\n",
               of->m, of->k, gx_dtype_name(of->a.dtype), of->k, of->n, gx_dtype_name(of->b.dtype));
        for (int i = 0; i < count; i++)
            print_verdict(paths[i], &results[i]);
        return;
    }
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_integer(&json, "m", of->m);
    json_integer(&json, "n", of->n);
    json_integer(&json, "k", of->k);
    json_open(&json, "results", '[');
    for (int i = 0; i < count; i++)
        write_verdict(&json, paths[i], &results[i]);
    json_close(&json, ']');
    json_close(&json, '}');
}

int explain_command(int argc, char **argv) {
    static const struct option known[] = {
        OPERAND_OPTIONS, {"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    operand_options options = {0};
    bool in_json = false;
    for (int option; (option = getopt_long(argc, argv, OPERAND_LETTERS "h", known, NULL)) != -1;) {
        in_json |= option == 'j';
        if (option != 'j' && !take_operand_option(&options, option))
            exit_with_usage(usage, option == 'h');
    }
    char *const *paths = argv + optind + 2;
    const int count = argc - optind - 2;
    if (count < 1 || count > MOST_RESULTS)
        fatal(EXIT_BAD_INPUT,
              "explain takes A, B and one or two results; see gemmex explain --help");

    const factors given = read_factors(paths[-2], paths[-1], &options);
    gx_context *context = device_open((gx_context_desc){0});
    const evidence facts = gather_evidence(context, &given);
    suspect results[MOST_RESULTS];
    bool are_right = true;
    for (int i = 0; i < count; i++) {
        print_error printing;
        const host_array result = read_result(paths[i], &given, &options, GX_F64, &printing);
        results[i] = suspect_of(&facts, &result, printing);
        are_right &= results[i].wrong_count == 0;
        free(result.tensor.data);
    }
    report(&facts, paths, results, count, in_json);

    for (int i = 0; i < count; i++)
        free(results[i].values);
    free_evidence(&facts);
    gx_context_destroy(context);
    const host_array arrays[] = {given.a, given.b, given.a_zero_point, given.b_zero_point};
    for (int i = 0; i < COUNT(arrays); i++)
        free(arrays[i].tensor.data);
    return are_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
