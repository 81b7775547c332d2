#include "runtimes/acl/hook/core.h"

#include "kit/hook/symbols.h"

namespace opline::acl {

const Core* Core::In(const hook::Library& library) {
  const hook::Symbols symbols(library);
  Core core;
  symbols.Try("_ZN11arm_compute17build_informationB5cxx11Ev", core.build_information);
  if (core.build_information == nullptr) return nullptr;
  symbols.Try("_ZN11arm_compute21string_from_data_typeB5cxx11ENS_8DataTypeE",
              core.name_of_data_type);
  symbols.Try("_ZN11arm_compute23string_from_data_layoutB5cxx11ENS_10DataLayoutE",
              core.name_of_layout);
  // Any kernel would do. This one is in every build.
  core.kernel_name_slot = symbols.TrySlot("_ZTVN11arm_compute17CPPUpsampleKernelE",
                                          "_ZNK11arm_compute17CPPUpsampleKernel4nameEv");
  return new Core(core);
}

// "arm_compute_version=v24.11 Build options: ..."
std::string Core::Version() const {
  const std::string text = build_information != nullptr ? build_information().str() : "";
  const std::string first_word = text.substr(0, text.find(' '));
  return first_word.substr(first_word.find('=') + 1);
}

void Core::Warn(std::uint32_t model, std::string_view problem, std::string_view loss) const {
  hook::WarnOfUnknownVersion(model, "Compute Library", Version(), problem, loss);
}

}  // namespace opline::acl
