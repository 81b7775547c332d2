/* Written against the first release's header, and using all of it. It must never need a change. */
#include <opline/opline.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(condition) check(condition, #condition)

/* abidiff cannot see the numbers that programs are built with. */
_Static_assert(OPLINE_STEP_INSERTED == 1 && OPLINE_STEP_LAUNCH_ONLY == 2 && OPLINE_STEP_WAITS == 4,
               "steps");
_Static_assert(OPLINE_GRAPH_ORIGINAL == 0 && OPLINE_GRAPH_EXECUTED == 1, "graphs");
_Static_assert(OPLINE_RUN_WARMUP == 1 && OPLINE_RUN_SETUP == 2 && OPLINE_RUN_SLOWED == 4, "runs");
_Static_assert(OPLINE_EVENT_RUN == 1 && OPLINE_EVENT_STEP == 2 && OPLINE_EVENT_SCOPE == 4 &&
                   OPLINE_EVENT_KERNEL == 8 && OPLINE_EVENT_ALLOCATION == 16 &&
                   OPLINE_EVENT_RELEASE == 32 && OPLINE_EVENT_ANNOTATION == 64 &&
                   OPLINE_EVENT_DROPS == 128 && OPLINE_EVENT_ALL == 0x7FFFFFFF,
               "events");
_Static_assert(OPLINE_AROUND_RECORDING == 0 && OPLINE_AROUND_RUN == 1 && OPLINE_AROUND_STEP == 2,
               "instruments");
_Static_assert(OPLINE_INTERNAL_STEP_BEGIN == 1 && OPLINE_INTERNAL_STEP_END == 2 &&
                   OPLINE_INTERNAL_STEP_NEXT == 3 && OPLINE_INTERNAL_SCOPE_BEGIN == 9 &&
                   OPLINE_INTERNAL_SCOPE_END == 10,
               "inline events");

enum { kRuns = 4, kCounter = 7 };

static opline_id model, conv_step, copy_step, late_step;
static opline_service* npu;

static void check(int holds, const char* condition) {
  if (holds) return;
  fprintf(stderr, "%s\n", condition);
  exit(1);
}

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void describe(void) {
  static const int64_t shape[] = {1, 8};
  const opline_tensor x = {"x", "float32", shape, 2}, y = {"y", "float32", shape, 2};
  const opline_attribute stride = {"stride", "2"};
  const opline_layer_info conv = {sizeof conv, "stem/conv", "Conv", 0, 0, &stride, 1, &x, 1, &y, 1};
  const opline_layer_info relu = {sizeof relu, "stem/relu", "Relu", 1, 0};
  opline_id layers[2];
  opline_step_info step = {sizeof step, "provisional", "Conv", "cpu"};

  model = opline_add_model("net", "my runtime", "1.0");
  layers[0] = opline_add_layer(model, &conv);
  layers[1] = opline_add_layer(model, &relu);
  opline_add_edge(layers[0], layers[1]);
  opline_plan_begin(layers, 2);
  conv_step = opline_add_step(model, &step);
  opline_plan_end();
  step = (opline_step_info){sizeof step, "conv_relu", "Conv", "cpu", layers, 2, 0, &x, 1, &y, 1};
  opline_update_step(model, conv_step, &step);
  step = (opline_step_info){sizeof step, "copy", "Copy", "cpu", layers, 1, OPLINE_STEP_INSERTED};
  copy_step = opline_add_step(model, &step);
  step = (opline_step_info){sizeof step, "late"};
  late_step = opline_add_step(model, &step);
  opline_set_property(model, "threads", "1");
  opline_warn(model, "a doubt");
  opline_attach_graph(opline_add_model("unused", "", ""), OPLINE_GRAPH_ORIGINAL, "onnx", "", 0);
}

static int offer(opline_service* service, opline_context* context, void* user) {
  const opline_counter_info counter = {sizeof counter, kCounter, 0, "bytes", "bus", "moved", "B"};
  context->user = user;
  npu = service;
  return service->register_counter(service, &counter) != 0;
}

static void start_reading(void* user, uint32_t around, uint64_t* state) {
  state[0] = user == NULL && around == OPLINE_AROUND_RUN ? 3 : 0;
}

static double stop_reading(void* user, uint32_t around, const uint64_t* state) {
  return user == NULL && around == OPLINE_AROUND_RUN ? (double)state[0] : 0;
}

static void hand_out_work(void) {
  const opline_id device = opline_name("npu"), gemm = opline_name("gemm");
  const opline_token token = opline_current();
  const int64_t begin = now();
  const opline_worker worker = {4711, begin, begin + 1, 1};
  opline_launch launch = {sizeof launch, opline_expect_launch(), gemm, device, opline_name("q")};

  launch.queued_ns = 900, launch.begin_ns = 1000, launch.end_ns = 1500, launch.global_size[0] = 64;
  opline_report_launch(&launch);
  opline_sync_device(device, 2000);
  opline_report_kernel(token, gemm, device, 2000, 2250);
  opline_kernel_begin(token, opline_name("pack"));
  opline_kernel_end(opline_name("pack"));
  opline_report_job(opline_name("pool"), opline_name("tile"), begin, 1, &worker, 1);
  opline_wait_begin(opline_name("finish"));
  opline_wait_end(opline_name("finish"));
  npu->push(npu, kCounter, 100, 0);
}

static void run(uint32_t flags) {
  static const int64_t shape[] = {1, 8};
  const opline_tensor input = {"x", "float32", shape, 2};
  const opline_id request = opline_name("request"), key = opline_new_id();

  opline_span_begin(opline_name("queued"), key);
  opline_scope_begin(request);
  opline_run_begin(model, 0, flags);
  opline_run_inputs(opline_add_inputs(&input, 1));
  opline_step_begin(copy_step);
  opline_allocated(shape, 64, opline_name("scratch"));
  opline_step_next(conv_step);
  hand_out_work();
  opline_released(shape);
  opline_step_end(conv_step);
  opline_run_end(model);
  opline_scope_end(request);
  opline_span_end(key);
}

static void count_run(const opline_event* event, void* count) {
  *(int*)count += event->kind == OPLINE_EVENT_RUN && event->id == model;
}

static void run_with_listeners(void) {
  int heard = 0;
  opline_summary summary = {sizeof summary};
  opline_stats* stats = opline_stats_create(OPLINE_EVENT_STEP, 1);
  const opline_id subscription = opline_subscribe(OPLINE_EVENT_RUN, &model, 1, count_run, &heard);

  run(OPLINE_RUN_WARMUP);
  opline_annotate(opline_name("steady"));
  for (int i = 0; i < kRuns; ++i) run(0);
  opline_flush();
  opline_unsubscribe(subscription);
  CHECK(heard == kRuns + 1);
  CHECK(opline_stats_query(stats, conv_step, &summary) && summary.count == kRuns);
  CHECK(strstr(opline_stats_report(stats), "conv_relu") != NULL);
  opline_stats_reset(stats);
  opline_stats_destroy(stats);
}

int main(int argc, char** argv) {
  const opline_options options = {sizeof options, argv[argc - 1], NULL, "all"};
  const opline_instrument instrument = {
      sizeof instrument, "three",     "", OPLINE_AROUND_RUN, 0, NULL, NULL,
      start_reading,     stop_reading};

  describe();
  CHECK(opline_register_backend("npu", offer, NULL));
  opline_add_instrument(&instrument);
  CHECK(opline_start(&options) == NULL);
  opline_set_enabled(1);
  CHECK(opline_is_recording());
  run_with_listeners();
  opline_run_begin(model, 0, 0);
  opline_run_fail(model);

  const int64_t begin = now();
  const opline_timed_step timed = {late_step, begin + 10, begin + 30};
  opline_report_run(model, opline_name("replay"), 0, begin, begin + 40, &timed, 1);
  CHECK(opline_stop() == NULL);
  opline_reset();
  return 0;
}
