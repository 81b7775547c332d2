#include "app/runtimes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <set>

#include "app/hook_environment.h"
#include "app/load.h"
#include "driver/choose_runtime.h"
#include "kit/hook/triggers.h"

namespace opline {
namespace {

TEST(Runtimes, NoTwoShareANameAnAliasOrAnImporter) {
  std::set<std::string_view> importers;
  for (const Importer& importer : Importers())
    EXPECT_TRUE(importers.insert(importer.name).second) << importer.name;
  for (const RuntimeInfo* runtime : Runtimes()) {
    EXPECT_EQ(FindRuntime(runtime->name), runtime);
    for (const std::string_view alias : runtime->aliases) EXPECT_EQ(FindRuntime(alias), runtime);
  }
  EXPECT_EQ(FindRuntime("somebody else's"), nullptr);
}

TEST(Runtimes, ExactlyOneHasAServer) {
  EXPECT_EQ(std::count_if(Runtimes().begin(), Runtimes().end(),
                          [](const RuntimeInfo* one) { return one->server != nullptr; }),
            1);
}

TEST(Runtimes, TheCommandAndThePreloadedLibraryKnowTheSameHooks) {
  std::set<std::string_view> offered;
  for (const HookInfo* info : KnownHooks()) offered.insert(info->name);
  EXPECT_EQ(offered, std::set<std::string_view>(hook::kHookNames.begin(), hook::kHookNames.end()));
}

TEST(Runtimes, AParticularImporterIsAskedBeforeAGeneralOne) {
  const auto first_to_take = [](std::string_view text) {
    return std::find_if(Importers().begin(), Importers().end(),
                        [&](const Importer& one) { return one.sniff(text); })
        ->name;
  };
  EXPECT_EQ(first_to_take(R"([{"ph":"X","cat":"Node","name":"a_kernel_time"}])"), "onnxruntime");
  EXPECT_EQ(first_to_take(R"([{"ph":"X","name":"Initialized session in 1ms"}])"), "chrome");
  EXPECT_EQ(first_to_take(R"(Initialized session in 1ms {"ArmNN": {}})"), "armnn");
}

TEST(Runtimes, OfSeveralForOneFormatTheHighestScoreIsTheDefault) {
  static constexpr ModelFormat kShared{.title = "Shared"}, kOther{.title = "Other"};
  static constexpr std::array kAsGuest = {FormatScore{&kShared, FormatScore::kImported}};
  static constexpr std::array kAtHome = {FormatScore{&kShared, FormatScore::kNative}};
  static constexpr RunSupport kGuestRuns{kAsGuest}, kNativeRuns{kAtHome};
  static constexpr RuntimeInfo kGuest{.name = "guest", .run = &kGuestRuns};
  static constexpr RuntimeInfo kNative{.name = "native", .run = &kNativeRuns};
  static constexpr RuntimeInfo kReader{.name = "reader"};
  const std::array all = {&kGuest, &kNative, &kReader};
  EXPECT_EQ(NamesOfDrivenRuntimes(all), (std::vector<std::string>{"guest", "native"}));
  EXPECT_EQ(*ChooseRuntime(all, {"m", &kShared}, ""), &kNative);
  EXPECT_EQ(*ChooseRuntime(all, {"m", &kShared}, "guest"), &kGuest);
  EXPECT_EQ(ChooseRuntime(all, {"m", &kShared}, "reader").error().hint,
            "choose native or guest with --runtime, or name no runtime");
  EXPECT_FALSE(ChooseRuntime(all, {"m", &kOther}, ""));
}

}  // namespace
}  // namespace opline
