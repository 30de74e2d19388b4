// All of safetile: the kernel language and the host API.
#pragma once

#include <safetile/compile.hpp>
#include <safetile/copy.hpp>
#include <safetile/device.hpp>
#include <safetile/errors.hpp>
#include <safetile/fill.hpp>
#include <safetile/fuse.hpp>
#include <safetile/future.hpp>
#include <safetile/graph.hpp>
#include <safetile/language.hpp>
#include <safetile/launch.hpp>
#include <safetile/on_host.hpp>
#include <safetile/op.hpp>
#include <safetile/options.hpp>
#include <safetile/param.hpp>
#include <safetile/partition.hpp>
#include <safetile/pinned.hpp>
#include <safetile/precompile.hpp>
#include <safetile/stats.hpp>
#include <safetile/tensor.hpp>
#include <safetile/tune.hpp>
#include <safetile/view.hpp>
