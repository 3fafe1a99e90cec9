#include "backend/webgpu/plan/builder.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "core/types.hpp"

namespace upsweep::plan {
namespace {

constexpr std::string_view atomic_word = "atomic<u32>";

}  // namespace

DispatchBuilder::DispatchBuilder(Builder& builder, std::string_view kernel, std::int64_t threads)
    : builder_(builder) {
  include(kernel).with_threads(threads);
}

DispatchBuilder& DispatchBuilder::with_threads(std::int64_t threads) {
  threads_ = threads;
  return define("threads", threads);
}

DispatchBuilder& DispatchBuilder::include(std::string_view file) {
  dispatch_.shader.files.emplace_back(file);
  return *this;
}

DispatchBuilder& DispatchBuilder::define(const std::string& name, Shader::Value value) {
  dispatch_.shader.defines[name] = std::move(value);
  return *this;
}

DispatchBuilder& DispatchBuilder::param(std::string_view name, std::int64_t value) {
  dispatch_.shader.params.emplace_back(name);
  scalars_.push_back(static_cast<std::uint32_t>(value));
  return *this;
}

DispatchBuilder& DispatchBuilder::param(std::string_view name, std::int64_t value,
                                        bool specialize) {
  if (specialize) define("p." + std::string(name), value);
  return param(name, value);
}

DispatchBuilder& DispatchBuilder::wide_param(std::string_view name, std::int64_t value) {
  return param(std::string(name) + "_low", value).param(std::string(name) + "_high", value >> 32);
}

DispatchBuilder& DispatchBuilder::table(std::string_view name, const std::vector<Row>& rows,
                                        std::int64_t capacity) {
  if (std::ssize(rows) > capacity) fail(ErrorCode::internal, "table {} overflows", name);
  dispatch_.shader.tables.emplace_back(name, capacity);
  for (const Row& row : rows) {
    for (const std::int64_t word : row)
      dispatch_.params.push_back(static_cast<std::uint32_t>(word));
  }
  dispatch_.params.resize(dispatch_.params.size() + 4 * (capacity - rows.size()));
  return *this;
}

std::size_t DispatchBuilder::bind(std::string_view name, Buffer buffer, std::string word,
                                  bool writable) {
  // WebGPU refuses a buffer that is bound twice unless both are read-only.
  for (std::size_t i = 0; i < dispatch_.bindings.size(); ++i) {
    Binding& binding = dispatch_.bindings[i];
    if (binding.buffer != buffer || !(writable || binding.writable)) continue;
    Shader::Array& shared = dispatch_.shader.arrays[i];
    binding.writable = shared.writable = true;
    if (word == atomic_word) shared.word = std::move(word);
    return i;
  }
  dispatch_.bindings.push_back({buffer, writable});
  dispatch_.shader.arrays.push_back({std::string(name), std::move(word), writable});
  return dispatch_.bindings.size() - 1;
}

DispatchBuilder& DispatchBuilder::array(std::string_view name, Buffer buffer, std::string_view word,
                                        BindingAccess access) {
  bind(name, buffer, std::string(word), access != BindingAccess::read);
  return *this;
}

DispatchBuilder& DispatchBuilder::tensor(std::string_view name, const BufferRef& ref,
                                         std::int64_t width, BindingAccess access) {
  if (!ref.broadcast.dense()) return broadcast(std::string(name), ref, width);
  const std::int64_t bytes = ref.element_bytes;
  const std::int64_t words = (width * bytes > 16 ? bytes : width * bytes) / 4;
  const bool written = access != BindingAccess::read;
  const bool shares_words =
      bytes < 4 && written && (width == 1 || access == BindingAccess::ragged_write);
  const std::string word =
      words > 1 ? fmt::format("vec{}u", words) : std::string(shares_words ? atomic_word : "u32");
  const std::size_t array = bind(std::string(name) + "_words", ref.buffer, word, written);
  dispatch_.shader.tensors.push_back({std::string(name), array, bytes, width, written});
  return param(std::string(name) + "_base", ref.base);
}

DispatchBuilder& DispatchBuilder::broadcast(const std::string& name, const BufferRef& ref,
                                            std::int64_t width) {
  const auto [channels, whole_run] = ref.broadcast;
  const std::int64_t stored_width = whole_run == 1 && channels % width == 0 ? width : 1;
  tensor(name + "_stored", {ref.buffer, 0, ref.element_bytes}, stored_width, BindingAccess::read);
  const std::size_t array = dispatch_.shader.tensors.back().array;
  dispatch_.shader.tensors.push_back({name, array, ref.element_bytes, width, false, stored_width});
  // No buffer reaches across a run of 2^31, so a longer one need only end in the same place.
  const std::int64_t run = std::min(whole_run, 2 * GiB);
  return param(name + "_base", ref.base)
      .param(name + "_channels", channels, channels == 1)
      .param(name + "_run", run, run == 1)
      .param(name + "_first_channel", ref.broadcast.position(ref.origin))
      .param(name + "_run_before", run - std::min(run, whole_run - ref.origin % whole_run));
}

DispatchBuilder& DispatchBuilder::cancellable(bool wanted) {
  const bool guarded = wanted && builder_.in_place() && builder_.plan.has_status;
  if (guarded) array("status", {Buffer::Kind::status}, "vec4u", BindingAccess::read);
  return define("guarded", guarded);
}

DispatchBuilder& DispatchBuilder::indirect(const IndirectArgs& indirect) {
  dispatch_.indirect = indirect;
  return *this;
}

DispatchBuilder& DispatchBuilder::unconditional() {
  unconditional_ = true;
  return *this;
}

void DispatchBuilder::launch(std::int64_t groups) {
  if (groups == 0) return;
  dispatch_.grid = builder_.grid(groups);
  param("groups", groups).param("grid_width", dispatch_.grid[0]).param("zero", 0);
  dispatch_.params.insert(dispatch_.params.end(), scalars_.begin(), scalars_.end());
  dispatch_.params.resize(round_up(std::ssize(dispatch_.params), 4));
  std::optional<Builder::Branch>& branch = builder_.branch_;
  if (branch && !dispatch_.indirect && !unconditional_)
    dispatch_.indirect = branch->make_indirect(dispatch_.grid);
  (branch ? branch->dispatches : builder_.plan.dispatches).push_back(std::move(dispatch_));
}

std::int64_t Builder::chunk_elements(ops::Role role) const {
  return target.chunk_bytes() / bytes_of(sizes_[role].type);
}

BufferRef Builder::at(ops::Role role, std::int64_t position) const {
  if (in_place_ && role == ops::Role::output) role = ops::Role::input;
  const std::int64_t chunk = chunk_elements(role);
  const ops::Broadcast& broadcast = broadcasts[role];
  return {{Buffer::Kind::operand, static_cast<std::uint32_t>(role),
           static_cast<std::uint32_t>(broadcast.position(position) / chunk)},
          position % chunk,
          bytes_of(sizes_[role].type),
          broadcast,
          position / chunk * chunk};
}

Buffer Builder::scratch(std::string_view name, std::int64_t bytes) {
  bytes = round_up(std::max<std::int64_t>(bytes, 1), buffer_granule);
  if (bytes > target.limits.binding_bytes) {
    fail(ErrorCode::unsupported,
         "{} bytes of scratch ({}) exceed the device's binding limit of {}; "
         "split the call into smaller ones, or use a device with larger buffers",
         bytes, name, target.limits.binding_bytes);
  }
  auto found = std::ranges::find(plan.scratch, name, &Scratch::name);
  if (found == plan.scratch.end()) found = plan.scratch.insert(found, {std::string(name), 0});
  found->bytes = std::max(found->bytes, bytes);
  return {Buffer::Kind::scratch, static_cast<std::uint32_t>(found - plan.scratch.begin())};
}

std::int64_t Builder::threads(std::int64_t wanted) const {
  return std::min(wanted, target.limits.workgroup_threads);
}

Grid Builder::grid(std::int64_t groups) const {
  const std::int64_t height = ceil_div(groups, target.limits.grid_width);
  return {static_cast<std::uint32_t>(ceil_div(groups, height)), static_cast<std::uint32_t>(height)};
}

std::vector<Dispatch> Builder::plan_branch(const std::function<void()>& emit,
                                           MakeIndirect make_indirect) {
  Branch& branch = branch_.emplace(Branch{std::move(make_indirect)});
  emit();
  std::vector<Dispatch> dispatches = std::move(branch.dispatches);
  branch_.reset();
  return dispatches;
}

void Builder::append(const std::vector<Dispatch>& branch) {
  plan.dispatches.insert(plan.dispatches.end(), branch.begin(), branch.end());
}

std::int64_t vector_width(std::int64_t element_bytes, std::int64_t most,
                          std::initializer_list<std::int64_t> positions) {
  std::int64_t width = std::max<std::int64_t>(1, std::min(most, 16 / element_bytes));
  for (const std::int64_t position : positions) {
    while (position % width != 0) width /= 2;
  }
  return width * element_bytes < 4 ? 1 : width;
}

}  // namespace upsweep::plan
