#include "jit/cache/key.hpp"

// OpenSSL's newer interface reads its configuration at first use, and stops working while the process exits.
#define OPENSSL_API_COMPAT 10101
#include <link.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <span>

#include "jit/cache/archive.hpp"

namespace safetile::detail::cache {
namespace {

using Segment = ElfW(Phdr);
using Note = ElfW(Nhdr);

std::string_view find_build_id(const char* notes, const Segment& segment) {
  const std::size_t alignment = std::max<std::size_t>(segment.p_align, 4);
  const auto aligned = [&](std::size_t offset) { return (offset + alignment - 1) / alignment * alignment; };
  for (std::size_t offset = 0; offset + sizeof(Note) <= segment.p_memsz;) {
    const auto& note = *reinterpret_cast<const Note*>(notes + offset);
    const std::size_t content = aligned(offset + sizeof(Note) + note.n_namesz);
    const std::string_view owner(notes + offset + sizeof(Note), note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) return {notes + content, note.n_descsz};
    offset = aligned(content + note.n_descsz);
  }
  return {};
}

int read_if_this_library(dl_phdr_info* library, std::size_t /*size*/, void* result) {
  const std::span segments(library->dlpi_phdr, library->dlpi_phnum);
  const std::uintptr_t here = reinterpret_cast<std::uintptr_t>(&read_if_this_library) - library->dlpi_addr;
  const auto holds_this_code = [&](const Segment& segment) {
    return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_this_code)) return 0;
  auto& id = *static_cast<std::string_view*>(result);
  for (const Segment& segment : segments) {
    if (segment.p_type == PT_NOTE && id.empty())
      id = find_build_id(reinterpret_cast<const char*>(library->dlpi_addr + segment.p_vaddr), segment);
  }
  return 1;
}

}  // namespace

std::string sha256(std::string_view bytes) {
  SHA256_CTX context;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(digest.data(), &context);
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : digest) text += {digits[byte / 16], digits[byte % 16]};
  return text;
}

std::string_view build_id() {
  std::string_view id;
  dl_iterate_phdr(read_if_this_library, &id);
  return id;
}

std::string make_key(const ir::Function& traced, const ir::Specialization& specialization, std::string_view compiler,
                     std::string_view build) {
  std::string bytes;
  encode(build, bytes);
  encode(compiler, bytes);
  encode(specialization, bytes);
  encode(traced, bytes);
  return sha256(bytes);
}

}  // namespace safetile::detail::cache
