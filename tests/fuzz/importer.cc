// The importer that OPLINE_FUZZ_FORMAT names.
#include <cstdio>
#include <cstdlib>

#include "app/load.h"
#include "exercise.h"

namespace {

const opline::Importer& ChosenImporter() {
  const char* name = std::getenv("OPLINE_FUZZ_FORMAT");
  for (const opline::Importer& importer : opline::Importers()) {
    if (name != nullptr && importer.name == name) return importer;
  }
  std::fputs("OPLINE_FUZZ_FORMAT names no importer\n", stderr);
  std::exit(2);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const opline::Importer& importer = ChosenImporter();
  if (importer.sniff({data, size})) opline::ExerciseProfile({data, size});
  return 0;
}
