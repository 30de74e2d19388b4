#pragma once

#include <safetile/fusion_report.hpp>
#include <safetile/op.hpp>

namespace safetile {
namespace detail {

/// Consumes the pipeline.
TaskHandle make_fused(TaskHandle& pipeline, const FuseOptions& options);
FusionReport report_fusion(const TaskHandle& fused, Location where);

}  // namespace detail

/// The same work in as few launches as pay. Every tensor ends as it would have, except that an st::temporary may get
/// no memory and no contents.
template <class Result>
Op<Result> fuse(Op<Result> pipeline, const FuseOptions& options = {}) {
  return detail::Access::make<Op<Result>>(detail::make_fused(detail::Access::data(pipeline), options));
}

/// What an operation from st::fuse will run, and why it is not less. It checks and compiles, but runs nothing.
template <class Result>
FusionReport fusion_report(const Op<Result>& fused, detail::Location where = detail::Location::here()) {
  return detail::report_fusion(detail::Access::data(fused), where);
}

}  // namespace safetile
