// The results that this process knows, in front of those in the file. Any thread may use them.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "jit/tuning/record.hpp"

namespace safetile::detail::tuning {

/// The numbers of all configs, the one to try first at the front.
using Ranking = std::vector<std::size_t>;

/// The result for one problem.
class Result {
 public:
  Result(Problem problem, std::size_t count);

  const Problem& problem() const { return problem_; }
  /// The order of the list.
  const Ranking& listed() const { return listed_; }
  /// From memory, or else from the file; null if it takes trials. It lasts as long as the Result.
  const Ranking* find();
  /// Keeps it in memory and in the file.
  const Ranking& store(const Record& record, const std::string& choice);
  /// Keeps it in memory only. The first ranking stays.
  const Ranking& settle(Ranking ranking);

  /// Held by the thread that runs the trials. A candidate may itself be tuned under the same key.
  std::recursive_mutex trials;

 private:
  Problem problem_;
  Ranking listed_;
  std::atomic<bool> has_read_file_{false};
  std::once_flag settled_;
  Ranking ranking_;
  std::atomic<const Ranking*> known_{nullptr};
};

std::shared_ptr<Result> result_for(Problem problem, std::size_t count);

}  // namespace safetile::detail::tuning
