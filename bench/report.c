#include "report.h"

#include "cases.h"
#include "common/device.h"
#include "common/number.h"
#include "ratios.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MICRO 1e6

/* The fastest rated peer's timing, or NULL. */
static const timing *best_peer(const bench_device *device, const case_result *result) {
    const timing *best = NULL;
    for (int i = 0; i < device->peer_count; i++) {
        const timing *peer = &result->peers[i];
        if (device->peers[i]->rated && peer->seconds > 0 &&
            (!best || peer->seconds < best->seconds))
            best = peer;
    }
    return best;
}

typedef struct case_name {
    char text[112];
} case_name;

static case_name name_of(const gemm_spec *spec) {
    case_name name;
    const int used =
        snprintf(name.text, sizeof name.text, "%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 " %s",
                 spec->batch, spec->m, spec->n, spec->k, spec->layout.name);
    if (spec->a_offset || spec->b_offset || spec->d_offset)
        snprintf(name.text + used, sizeof name.text - (size_t)used, " +%d,%d,%d", spec->a_offset,
                 spec->b_offset, spec->d_offset);
    return name;
}

void report_device(const bench_device *device) {
    const gx_device_info *info = device->info;
    printf("\n== %s: %s, %s, %d %s\n   gemmex %s", device_name_of(info).text, info->name, info->isa,
           info->processors, info->device == GX_CPU ? "thread(s)" : "multiprocessors",
           gemmex_plan.version());
    const contender *const *peers = device->platform->peers;
    for (int i = 0; i < MAX_PEERS && peers[i]; i++)
        if (peers[i]->version)
            printf(", %s %s", peers[i]->name, peers[i]->version());
    printf("%s\n   floors:", peers[0] ? "" : "; no peer was found when building");

    const floors *limits = &device->floors;
    if (limits->launch_seconds > 0)
        printf(" empty launch %.2f us;", limits->launch_seconds * MICRO);
    printf(" GB/s:");
    for (int i = 0; i < limits->level_count; i++)
        printf("%s %.0f over %.0f KiB", i ? "," : "", limits->levels[i].bytes_per_second / 1e9,
               limits->levels[i].footprint / 1024);
    putchar('\n');
}

void report_group_start(const bench_device *device, const bench_case *first) {
    const gemm_types *types = &first->spec.types, given = peer_spec(first->spec).types;
    const double peak = peak_of(device, types);
    printf("\n%s, %s B", types->name, first->packed_b ? "packed" : "plain");
    if (has_epilogue(&first->spec.epilogue))
        printf(", with %s", first->spec.epilogue.name);
    if (given.b != types->b && device->peers[0] != &gemmex_best)
        printf(", beside peers on %s", given.name);
    if (peak > 0)
        printf("; peak %.0f GOP/s", peak / 1e9);
    printf(". Times in us; host times are those of a plan, the one-shot call and the best peer.\n"
           "%-31s %10s %9s %6s",
           "batch,m,n,k", "gemmex", "GOP/s", "floor");
    for (int i = 0; i < device->peer_count; i++)
        printf(" %10s ", device->peers[i]->name);
    printf(" %7s %9s %9s %9s", "ratio", "host", "one-shot", "peer host");
    if (has_error_in_norm(&first->spec))
        printf(" %8s %8s", "error", "peer's");
    puts("  algorithm");
}

static void print_error(const timing *of) {
    if (of && of->error > 0)
        printf(" %8.1e", of->error);
    else
        printf(" %8s", of && !of->wrong ? "0" : "-");
}

static void print_time(int width, double seconds) {
    printf(" %*.*f", width, seconds < 1e-5 ? 3 : 1, seconds * MICRO);
}

static void print_peers(const bench_device *device, const case_result *result) {
    for (int i = 0; i < device->peer_count; i++) {
        const bool rated = device->peers[i]->rated;
        if (result->peers[i].seconds > 0) {
            print_time(10, result->peers[i].seconds);
            putchar(rated && result->padded ? '*' : ' ');
        } else {
            printf(" %10s ", rated ? "refused" : "-");
        }
    }
}

void report_case(const bench_device *device, const case_result *result) {
    const double seconds = result->gemmex.seconds;
    const timing *best = best_peer(device, result);
    printf("%-31s", name_of(&result->of.spec).text);
    print_time(10, seconds);
    printf(" %9.0f", gemm_spec_operations(&result->of.spec) / seconds / 1e9);
    if (result->floor_seconds > 0)
        printf(" %5.0f%%", 100 * result->floor_seconds / seconds);
    else
        printf(" %6s", "-");
    print_peers(device, result);
    if (best)
        printf(" %6.2fx", best->seconds / seconds);
    else
        printf(" %7s", "-");
    print_time(9, result->gemmex.host_seconds);
    print_time(9, result->one_shot_host_seconds);
    if (best && best->host_seconds > 0)
        print_time(9, best->host_seconds);
    else
        printf(" %9s", "-");
    if (has_error_in_norm(&result->of.spec)) {
        print_error(&result->gemmex);
        print_error(best);
    }
    printf("  %s%s", result->algorithm, result->gemmex.wrong ? "  WRONG" : "");
    if (result->best_algorithm[0] && strcmp(result->best_algorithm, result->algorithm) != 0)
        printf("  (best: %s)", result->best_algorithm);
    for (int i = 0; i < device->peer_count; i++)
        if (result->peers[i].wrong)
            printf("  (%s is wrong)", device->peers[i]->name);
    putchar('\n');
}

static void summarise(const bench_device *device, const case_result *results, int count,
                      bool with_padded) {
    ratios all = {0};
    for (const case_result *result = results; result < results + count; result++) {
        const timing *best = best_peer(device, result);
        if (best && (with_padded || !result->padded))
            ratios_add(&all, best->seconds / result->gemmex.seconds,
                       name_of(&result->of.spec).text);
    }
    ratios_print(&all, with_padded ? "with the padded ones, " : "");
}

static bool is_nt_twin(const gemm_spec *spec, const gemm_spec *of) {
    return spec->batch == of->batch && spec->m == of->m && spec->n == of->n && spec->k == of->k &&
           !spec->layout.a_transposed && spec->layout.b_transposed;
}

/* Where no peer can be compared with, gemmex's own best layout shows whether there is a cliff. */
static void compare_refused_with_nt(const case_result *results, int count) {
    double worst = 0;
    const case_result *worst_case = NULL;
    for (const case_result *result = results; result < results + count; result++) {
        for (const case_result *nt = results; result->padded && nt < results + count; nt++) {
            const double ratio = result->gemmex.seconds / nt->gemmex.seconds;
            if (nt != result && is_nt_twin(&nt->of.spec, &result->of.spec) && ratio > worst) {
                worst = ratio;
                worst_case = result;
            }
        }
    }
    if (worst_case)
        printf("of those refused, the slowest takes %.2fx gemmex's own NT time, at %s\n", worst,
               name_of(&worst_case->of.spec).text);
}

void report_group_end(const bench_device *device, const case_result *results, int count) {
    int refused = 0;
    for (int i = 0; i < count; i++)
        refused += results[i].padded;
    summarise(device, results, count, false);
    if (refused == 0)
        return;
    printf("the peers refused %d of %d cases; * marks their time on the next multiples of 16\n",
           refused, count);
    summarise(device, results, count, true);
    compare_refused_with_nt(results, count);
}

void csv_header(FILE *csv) {
    fputs(
        "device,hardware,processors,type,epilogue,b,batch,m,n,k,layout,a_offset,b_offset,d_offset,"
        "floor_us,library,algorithm,status,us,ratio_to_gemmex,host_us,one_shot_host_us,error\n",
        csv);
}

static void csv_row(FILE *csv, const bench_device *device, const case_result *result,
                    const contender *who, const timing *time) {
    const gemm_spec *spec = &result->of.spec;
    const bool ours = who == &gemmex_plan;
    fprintf(csv, "%s,\"%s\",%d,%s,\"%s\",%s,", device_name_of(device->info).text,
            device->info->name, device->info->processors, spec->types.name, spec->epilogue.name,
            result->of.packed_b ? "packed" : "plain");
    fprintf(csv, "%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%s,%d,%d,%d,", spec->batch,
            spec->m, spec->n, spec->k, spec->layout.name, spec->a_offset, spec->b_offset,
            spec->d_offset);
    if (result->floor_seconds > 0)
        fprintf(csv, "%.4f", result->floor_seconds * MICRO);
    fprintf(csv, ",%s,%s,", who->name, ours ? result->algorithm : "");
    if (time->seconds == 0) {
        fputs("refused,,,,,\n", csv);
        return;
    }
    const char *status = who->rated && result->padded ? "padded" : "ok";
    fprintf(csv, "%s,%.4f,%.3f,%.4f,", time->wrong ? "wrong" : status, time->seconds * MICRO,
            time->seconds / result->gemmex.seconds, time->host_seconds * MICRO);
    if (ours)
        fprintf(csv, "%.4f", result->one_shot_host_seconds * MICRO);
    fprintf(csv, ",%.3g\n", time->error);
}

void csv_case(FILE *csv, const bench_device *device, const case_result *result) {
    csv_row(csv, device, result, &gemmex_plan, &result->gemmex);
    for (int i = 0; i < device->peer_count; i++)
        csv_row(csv, device, result, device->peers[i], &result->peers[i]);
    fflush(csv);
}
