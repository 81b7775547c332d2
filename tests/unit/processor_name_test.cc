#include "recorder/processor_name.h"

#include <gtest/gtest.h>

namespace opline::recorder {
namespace {

std::string Core(const std::string& implementer, const std::string& part) {
  return "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: " + implementer +
         "\nCPU architecture: 8\nCPU variant\t: 0x2\nCPU part\t: " + part + "\n\n";
}

TEST(ProcessorName, NamesEachKindOfArmCore) {
  const std::string little = Core("0x41", "0xd05"), big = Core("0x41", "0xd0b");
  EXPECT_EQ(ArmCoresIn(big + big), "Arm Cortex-A76");
  EXPECT_EQ(ArmCoresIn(little + little + big), "2 x Arm Cortex-A55, 1 x Arm Cortex-A76");
  EXPECT_EQ(ArmCoresIn(Core("0x51", "0xd0b")), "Qualcomm part 0xd0b");
  EXPECT_EQ(ArmCoresIn("model name\t: AMD EPYC\n"), "");
}

}  // namespace
}  // namespace opline::recorder
