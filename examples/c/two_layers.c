/* Layer profiling in plain C. Run it as: opline record -- ./two_layers */
#include <opline/opline.h>

#include <stdio.h>

enum { kWidth = 256 };
static float weights[kWidth][kWidth], input[kWidth], hidden[kWidth];

static void dense(void) {
  for (int row = 0; row < kWidth; ++row) {
    hidden[row] = 0;
    for (int i = 0; i < kWidth; ++i) hidden[row] += weights[row][i] * input[i];
  }
}

static void relu(void) {
  for (int i = 0; i < kWidth; ++i) hidden[i] = hidden[i] > 0 ? hidden[i] : 0;
}

static opline_id describe(opline_id model, uint32_t index, const char* name, const char* type) {
  const opline_layer_info layer = {
      .size = sizeof layer, .name = name, .type = type, .index = index};
  const opline_id id = opline_add_layer(model, &layer);
  const opline_step_info step = {
      .size = sizeof step, .name = name, .layers = &id, .layer_count = 1};
  return opline_add_step(model, &step);
}

int main(void) {
  for (int i = 0; i < kWidth; ++i) weights[i][i] = input[i] = (float)i;

  const opline_id model = opline_add_model("two layers", "example", "1");
  const opline_id dense_step = describe(model, 0, "fc", "Dense");
  const opline_id relu_step = describe(model, 1, "act", "Relu");
  for (int run = 0; run < 100; ++run) {
    opline_run_begin(model, 0, run < 5 ? OPLINE_RUN_WARMUP : 0);
    opline_step_begin(dense_step);
    dense();
    opline_step_next(relu_step);
    relu();
    opline_step_end(relu_step);
    opline_run_end(model);
  }
  printf("%g\n", hidden[3]);
  return 0;
}
