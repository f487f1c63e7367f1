// Appends a step's events to its record file. The writing is done with the user's identity, in a thread of its own,
// so that a dead file server stalls nothing else.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "core/record.hpp"
#include "node/process.hpp"

namespace seval {

struct RecordPlace {
  Identity user{};
  std::string record_dir{};  // the site's setting
  std::string home{};        // for a user whom this node's password file does not know
  std::optional<std::string> (*look_up_home)(uid_t) = nullptr;  // may block; not called if there is a record_dir
};

// Its thread keeps it alive, so make it with std::make_shared.
class Recorder : public std::enable_shared_from_this<Recorder> {
 public:
  Recorder(RecordPlace place, BeginEvent begin);

  // Call once the tasks are forked. Until then slurmstepd switches between users, which resets every thread's identity.
  void allow_writing();
  // Makes the file, which then starts with the begin event. Until then nothing is written.
  void open();
  void add(const Event& event);
  // Makes the file only if another step has made the attempt's folder.
  void open_if_others_did();
  // False if the writing has not ended in that time.
  bool wait(Milliseconds patience);

  struct State {
    bool is_open = false;
    std::string folder{};  // the attempt's, once known
    std::string events{};  // the lines for `seval conclude`
    std::optional<Error> failure{};
  };
  State state();

 private:
  void enqueue(const Event& event);
  void wake();
  void write_queue();
  Status write_batch(std::string& batch, bool& may_create);

  const RecordPlace place_;
  const BeginEvent begin_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string queue_;
  std::deque<std::string> kept_;
  Count lost_ = 0;
  bool may_write_ = false;
  bool is_open_ = false;
  bool is_writing_ = false;
  bool is_urgent_ = false;
  std::string root_;
  std::optional<Error> failure_;
};

}  // namespace seval
