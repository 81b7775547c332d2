#include "recorder/mailbox.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <deque>
#include <random>

namespace opline::recorder {
namespace {

class MailboxTest : public testing::Test {
 protected:
  UniqueFd fd_;
  Mailbox writer_ = std::move(*Mailbox::Create(0, fd_));
  Mailbox reader_ = std::move(*Mailbox::Open(fd_.get()));
};

TEST_F(MailboxTest, DeliversWhatItTookInOrderAcrossManyWraps) {
  std::mt19937 random(1);
  std::deque<std::string> waiting;
  int refused = 0;
  for (int turn = 0; turn < 2000; ++turn) {
    if (random() % 5 < 3) {
      std::string payload(random() % 100'000, static_cast<char>(turn));
      if (writer_.Post(LetterKind::kEvents, payload.size(), payload)) {
        waiting.push_back(std::move(payload));
      } else {
        ++refused;
      }
      continue;
    }
    const std::optional<Letter> letter = reader_.Take();
    ASSERT_EQ(letter.has_value(), !waiting.empty());
    if (!letter) continue;
    ASSERT_TRUE(letter->payload == waiting.front() && letter->model == letter->payload.size());
    waiting.pop_front();
  }
  EXPECT_GT(refused, 0);
  EXPECT_FALSE(reader_.is_broken());
}

TEST_F(MailboxTest, StopsWhereTheProgramHasWrittenOverIt) {
  ASSERT_TRUE(writer_.Post(LetterKind::kDescriptions, 1, "text"));
  const std::string junk(256, '\x7f');
  ASSERT_EQ(pwrite(fd_.get(), junk.data(), junk.size(), 0), 256);
  EXPECT_FALSE(reader_.Take());
  EXPECT_TRUE(reader_.is_broken());
}

TEST(Mailbox, HasRoomForTheLetterThatItIsMadeFor) {
  const std::string payload(3'000'001, 'x');
  UniqueFd fd;
  EXPECT_TRUE(Mailbox::Create(payload.size(), fd)->Post(LetterKind::kEvents, 0, payload));
}

}  // namespace
}  // namespace opline::recorder
