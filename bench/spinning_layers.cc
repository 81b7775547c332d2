// spinning_layers WORK: a runtime whose twelve layers each count to WORK. Nothing in its recording
// tells more work from a slower machine.
#include <opline/opline.h>

#include <cstdint>
#include <string>
#include <vector>

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const long work = std::stol(arguments[1]);
  const opline_id model = opline_add_model("spinning", "benchmark", "1");
  std::vector<opline_id> steps;
  for (std::uint32_t index = 0; index < 12; ++index) {
    const std::string name = "layer" + std::to_string(index);
    const opline_layer_info layer{
        .size = sizeof layer, .name = name.c_str(), .type = "MatMul", .index = index};
    const opline_id id = opline_add_layer(model, &layer);
    const opline_step_info step{
        .size = sizeof step, .name = name.c_str(), .layers = &id, .layer_count = 1};
    steps.push_back(opline_add_step(model, &step));
  }
  volatile double sum = 1;
  for (int run = 0; run < 40; ++run) {
    opline_run_begin(model, 0, 0);
    for (const opline_id step : steps) {
      opline_step_begin(step);
      for (long i = 0; i < work; ++i) sum = sum * 0.5 + 1;
      opline_step_end(step);
    }
    opline_run_end(model);
  }
}
