#pragma once

#include <safetile/detail/tensor_data.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace safetile::detail {

/// Lets this thread call a function that gives tensors away several times. While it lives, partition(std::move(t))
/// leaves `t` as it is; and if `t` was moved some other way, it stands for the tensor that an earlier call gave there.
class Rehearsal {
 public:
  Rehearsal();
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal();

  /// In the last call the tensors are really moved from.
  void begin_call(bool is_last) {
    next_ = 0;
    is_last_ = is_last;
  }
  TensorData give(TensorData& tensor);

  bool has_given() const { return !given_.empty(); }
  std::vector<TensorData> take_given() { return std::move(given_); }

 private:
  Rehearsal* outer_;
  std::vector<TensorData> given_;
  std::size_t next_ = 0;
  bool is_last_ = false;
};

}  // namespace safetile::detail
