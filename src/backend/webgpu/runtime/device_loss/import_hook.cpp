#include "backend/webgpu/runtime/device_loss/import_hook.hpp"

#if defined(__linux__) && defined(__LP64__)
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <map>
#include <span>
#endif

namespace upsweep::webgpu {
namespace {

using Slot = ImportHook::Slot;

#if defined(__linux__) && defined(__LP64__)

template <class T>
T* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::uintptr_t page_of(std::uintptr_t address) { return address - address % getpagesize(); }

void list_slots(const dl_phdr_info& library, std::string_view function, std::vector<Slot>& slots) {
  const std::uintptr_t base = library.dlpi_addr;
  std::map<Elf64_Sxword, std::uintptr_t> tags;
  std::uintptr_t sealed_from = 0;
  std::uintptr_t sealed_to = 0;
  for (const Elf64_Phdr& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    const std::uintptr_t start = base + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO) {
      sealed_from = page_of(start);
      sealed_to = page_of(start + segment.p_memsz);
    } else if (segment.p_type == PT_DYNAMIC) {
      for (const auto* tag = pointer_to<const Elf64_Dyn>(start); tag->d_tag != DT_NULL; ++tag)
        tags[tag->d_tag] = tag->d_un.d_val;
    }
  }
  // glibc has added the base to these already, and musl has not.
  const auto address = [&](Elf64_Sxword tag) { return tags[tag] + (tags[tag] < base ? base : 0); };
  const auto* symbols = pointer_to<const Elf64_Sym>(address(DT_SYMTAB));
  const auto* names = pointer_to<const char>(address(DT_STRTAB));
  for (const auto& [table, bytes] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    for (const Elf64_Rela& entry : std::span(pointer_to<const Elf64_Rela>(address(table)),
                                             tags[bytes] / sizeof(Elf64_Rela))) {
      if (names + symbols[ELF64_R_SYM(entry.r_info)].st_name != function) continue;
      const std::uintptr_t at = base + entry.r_offset;
      slots.push_back(
          {pointer_to<void*>(at), *pointer_to<void*>(at), at >= sealed_from && at < sealed_to});
    }
  }
}

std::vector<Slot> find_slots(std::string_view library, std::string_view function) {
  struct Search {
    std::string_view library;
    std::vector<dl_phdr_info> found{};
  } search{library};
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t, void* data) {
        auto& [wanted, found] = *static_cast<Search*>(data);
        if (std::string_view(loaded->dlpi_name).find(wanted) != wanted.npos)
          found.push_back(*loaded);
        return 0;
      },
      &search);
  std::vector<Slot> slots;
  for (const dl_phdr_info& loaded : search.found) list_slots(loaded, function, slots);
  return slots;
}

void write(const Slot& slot, void* value) {
  void* page = pointer_to<void>(page_of(reinterpret_cast<std::uintptr_t>(slot.address)));
  if (slot.read_only && mprotect(page, getpagesize(), PROT_READ | PROT_WRITE) != 0) return;
  *slot.address = value;
  if (slot.read_only) mprotect(page, getpagesize(), PROT_READ);
}

#else

std::vector<Slot> find_slots(std::string_view, std::string_view) { return {}; }
void write(const Slot&, void*) {}

#endif

}  // namespace

ImportHook::ImportHook(std::string_view library, std::string_view function, void* replacement)
    : slots_(find_slots(library, function)) {
  for (const Slot& slot : slots_) write(slot, replacement);
}

ImportHook::~ImportHook() {
  for (const Slot& slot : slots_) write(slot, slot.original);
}

}  // namespace upsweep::webgpu
