#include "runtime/hand_back.hpp"

#include <fmt/core.h>

#include <exception>
#include <iterator>
#include <memory>
#include <typeinfo>
#include <utility>

namespace safetile {
namespace detail {
namespace {

using Given = std::vector<TensorData>;

thread_local std::weak_ptr<Given> of_last_unmade;

/// The program's own exceptions have no place for tensors, so the thread that throws one holds them beside it.
struct Unclaimed {
  std::exception_ptr exception;
  Given given;
};
thread_local std::unique_ptr<Unclaimed> unclaimed;

TensorData take_from(Given* given, std::size_t index, DType dtype, int rank) {
  of_last_unmade.reset();  // Its unwinding is over, and its numbers must not move.
  if (given == nullptr || index >= given->size() || !(*given)[index].storage) {
    throw OwnershipError(fmt::format(
        "this error holds no tensor {}: it hands back, once, each that was given to a refused launch", index));
  }
  TensorData& tensor = (*given)[index];
  if (tensor.dtype != dtype || tensor.layout.rank != rank) {
    throw OwnershipError(fmt::format("tensor {} of this error has type {} and rank {}; reclaim it as that", index,
                                     name_of(tensor.dtype), tensor.layout.rank));
  }
  return std::move(tensor);
}

/// Other threads may hold the same exception, so the tensors go with a copy of it.
template <class... Kinds>
void throw_copy_if_one_of(const Error& failure, Given& given) {
  const auto try_kind = [&]<class Kind>() {
    if (typeid(failure) != typeid(Kind)) return;
    Kind copy = static_cast<const Kind&>(failure);
    Access::data(static_cast<Error&>(copy)) = std::make_shared<Given>(std::move(given));
    throw std::move(copy);
  };
  (try_kind.template operator()<Kinds>(), ...);
}

}  // namespace

void hand_back_unmade(Error& refusal, Given given) {
  of_last_unmade = Access::data(refusal) = std::make_shared<Given>(std::move(given));
}

void hand_back_abandoned(Task& task) {
  const std::shared_ptr<Given> later = of_last_unmade.lock();
  if (!later) return;
  // Unwinding meets the operations in the reverse of the order in which they were made.
  Given given = task.take_given();
  later->insert(later->begin(), std::make_move_iterator(given.begin()), std::make_move_iterator(given.end()));
}

void rethrow_with(Given given) {
  if (given.empty()) throw;
  try {
    throw;
  } catch (const Error& failure) {
    throw_copy_if_one_of<KernelError, DeviceError, OwnershipError, ShapeError, CompileError, InternalError, Error>(
        failure, given);
  } catch (...) {  // NOLINT(bugprone-empty-catch): it is thrown on below.
  }
  unclaimed = std::make_unique<Unclaimed>(Unclaimed{std::current_exception(), std::move(given)});
  throw;
}

void drop_unclaimed() {
  if (unclaimed && std::uncaught_exceptions() == 0 && !std::current_exception()) unclaimed.reset();
}

TensorData reclaim_in_handler(std::size_t index, DType dtype, int rank) {
  const std::exception_ptr handled = std::current_exception();
  if (!handled) throw OwnershipError("reclaim: no exception is being handled; call it in the catch block");
  if (unclaimed && unclaimed->exception == handled) return take_from(&unclaimed->given, index, dtype, rank);
  try {
    throw;
  } catch (const Error& error) {
    return take_from(Access::data(error).get(), index, dtype, rank);
  } catch (...) {
    return take_from(nullptr, index, dtype, rank);
  }
}

}  // namespace detail

detail::TensorData Error::take(std::size_t index, detail::DType dtype, int rank) const {
  return detail::take_from(data_.get(), index, dtype, rank);
}

}  // namespace safetile
