#include "backends/amd/metadata.hpp"

#include <elf.h>
#include <nlohmann/json.hpp>

#include <cstring>

#include "ir/diagnostics.hpp"

namespace safetile::detail::amd {
namespace {

using Bytes = std::span<const std::byte>;

Bytes part(Bytes bytes, std::size_t offset, std::size_t size) {
  ir::expect(offset <= bytes.size() && size <= bytes.size() - offset, "a code object is cut short");
  return bytes.subspan(offset, size);
}

template <class Header>
Header read(Bytes bytes, std::size_t offset) {
  Header header;
  std::memcpy(&header, part(bytes, offset, sizeof header).data(), sizeof header);
  return header;
}

Bytes find_metadata(Bytes object) {
  constexpr Elf64_Word metadata_note = 32;
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  const auto file = read<Elf64_Ehdr>(object, 0);
  for (std::size_t i = 0; i < file.e_phnum; ++i) {
    const auto segment = read<Elf64_Phdr>(object, file.e_phoff + i * file.e_phentsize);
    if (segment.p_type != PT_NOTE) continue;
    const Bytes notes = part(object, segment.p_offset, segment.p_filesz);
    for (std::size_t offset = 0; offset < notes.size();) {
      const auto note = read<Elf64_Nhdr>(notes, offset);
      const std::size_t content = offset + sizeof note + padded(note.n_namesz);
      if (note.n_type == metadata_note) return part(notes, content, note.n_descsz);
      offset = content + padded(note.n_descsz);
    }
  }
  ir::internal_error("a code object has no metadata");
}

}  // namespace

Resources read_resources(Bytes code_object) {
  const Bytes packed = find_metadata(code_object);
  const auto* const first = reinterpret_cast<const char*>(packed.data());
  const nlohmann::json kernel = nlohmann::json::from_msgpack(first, first + packed.size()).at("amdhsa.kernels").at(0);
  Resources resources;
  resources.threads = kernel.at(".max_flat_workgroup_size");
  resources.registers = kernel.at(".vgpr_count");  // On these chips it includes the AGPRs.
  resources.spill_bytes = kernel.at(".private_segment_fixed_size");
  resources.shared_bytes = kernel.at(".group_segment_fixed_size");
  return resources;
}

}  // namespace safetile::detail::amd
