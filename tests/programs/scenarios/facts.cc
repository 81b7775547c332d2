// A runtime that opline knows nothing of, and that says all there is to say about itself.
#include <sys/wait.h>

#include <utility>

#include "scenario.h"

namespace {

opline_id DeclaredLayer(opline_id model, uint32_t index, const char* type, uint32_t kind,
                        const char* module) {
  opline_layer_info layer{};
  layer.size = sizeof(layer);
  layer.name = layer.type = type;
  layer.index = index;
  layer.kind = kind;
  layer.module = module;
  layer.module_class = "Block";
  layer.source = "/home/someone/model.py:88";
  return opline_add_layer(model, &layer);
}

opline_id DeclaredStep(opline_id model, const char* backend, const std::vector<opline_id>& layers,
                       opline_cost cost) {
  cost.size = sizeof(cost);
  opline_step_info step{};
  step.size = sizeof(step);
  step.name = step.backend = backend;
  step.layers = layers.data();
  step.layer_count = layers.size();
  step.cost = &cost;
  return opline_add_step(model, &step);
}

}  // namespace

// A prompt of 8 tokens, then 40 more one by one. With the argument "undeclared" it says nothing of
// its backends.
SCENARIO(declared) {
  const opline_id model = opline_add_model("talker", "outside", "1");
  const opline_id gate = DeclaredLayer(model, 0, "f0", OPLINE_KIND_ACTIVATION, "decoder.0.mlp");
  const opline_id dense = DeclaredLayer(model, 1, "f1", OPLINE_KIND_MATMUL, "decoder.0.mlp.up");
  const opline_id head = DeclaredLayer(model, 2, "f2", OPLINE_KIND_OTHER, "head");
  const opline_id prompt = DeclaredStep(model, "oneDNN", {gate, dense}, {0, 8000, 900, 500});
  const opline_id token = DeclaredStep(model, "oneDNN", {gate, dense}, {0, 1000, 550, 500});
  const opline_id last = DeclaredStep(model, "CPU", {head}, {0, 60, 10, -1});
  if (g_arguments.empty()) {
    const opline_backend_info fast = {sizeof(fast), "oneDNN", OPLINE_BACKEND_CPU, 1000};
    const opline_backend_info plain = {sizeof(plain), "CPU", OPLINE_BACKEND_REFERENCE, 0};
    opline_describe_backend(model, &fast);
    opline_describe_backend(model, &plain);
  }
  for (int context = 0; context < 48; context += context == 0 ? 8 : 1) {
    OPLINE_RUN(model, opline_name(context == 0 ? "prefill" : "decode"));
    opline_run_items(context == 0 ? 8 : 1, context);
    opline::StepScope step(context == 0 ? prompt : token);
    step.Next(last);
    Spin(200'000);
  }
}

// Two prompts in chunks of 32, 32 and 5 tokens, each followed by two checks of 4 guessed ones.
SCENARIO(chunks) {
  const opline_id model = opline_add_model("chunks", "outside", "1");
  for (int prompt = 0; prompt < 2; ++prompt) {
    int context = 0;
    for (const int tokens : {32, 32, 5, 4, 4}) {
      OPLINE_RUN(model, opline_name("prefill"));
      opline_run_items(tokens, std::exchange(context, context + tokens));
      Spin(tokens == 32 ? 100'000'000 : 1'000'000);
    }
  }
}

// Run i multiplies i rows by a matrix of 8 by 4, i times over.
SCENARIO(sized) {
  const opline_id model = opline_add_model("sized", "outside", "1");
  const int64_t rows[] = {OPLINE_SIZE(0), 8}, matrix[] = {8, 4}, result[] = {OPLINE_SIZE(0), 4};
  const opline_tensor named[] = {
      {"x", "float32", nullptr, -1}, {"w", "float32", matrix, 2}, {"y", "float32", nullptr, -1}};
  const opline_tensor sized[] = {
      {"x", "float32", rows, 2}, {"w", "float32", matrix, 2}, {"y", "float32", result, 2}};
  opline_layer_info layer{};
  layer.size = sizeof(layer);
  layer.name = layer.type = "MatMul";
  layer.inputs = named, layer.input_count = 2;
  layer.outputs = &named[2], layer.output_count = 1;
  const opline_id layer_id = opline_add_layer(model, &layer);
  opline_step_info info{};
  info.size = sizeof(info);
  info.name = info.type = "MatMul";
  info.layers = &layer_id, info.layer_count = 1;
  const opline_step_shapes step = {
      opline_add_step(model, &info), OPLINE_SIZE(0), sized, 2, &sized[2], 1};
  const opline_id inputs = opline_add_inputs(sized, 1), shapes = opline_add_shapes(model, &step, 1);
  for (int64_t size = 1; size <= 4; ++size) {
    opline_run_begin(model, 0, 0);
    opline_run_sized_inputs(inputs, &size, 1);
    for (int64_t i = 0; i < size; ++i) opline_step_begin(step.step), opline_step_end(step.step);
    opline_run_end(model);
    opline_run_shapes(shapes, &size, 1);
  }
}

// The parent and three workers, which run 1 to 3 times more than it. Each describes one more step,
// under an id of its own. Prints the workers' ids. With the argument "no runs" they mark none.
SCENARIO(workers) {
  const Net net;
  const auto work = [&](int runs) {
    for (int i = 0; i < runs; ++i) opline_new_id();
    const opline_id late = net.Step("late", {}, 0);
    for (int i = 0; i < runs; ++i) {
      if (g_arguments.empty()) opline_run_begin(net.model, 0, 0);
      opline_step_begin(net.fused);
      opline_step_next(late);
      opline_step_end(late);
      if (g_arguments.empty()) opline_run_end(net.model);
    }
  };
  for (int more = 1; more <= 3; ++more) {
    const pid_t worker = fork();
    if (worker == 0) work(3 + more), _exit(0);
    std::printf("%d\n", worker);
  }
  work(3);
  while (wait(nullptr) > 0) {
  }
}
