#include "exchange.hpp"

#include <emscripten/em_macros.h>

#include <array>
#include <new>
#include <string>

#include "core/strides.hpp"
#include "core/types.hpp"
#include "upsweep/error.hpp"

namespace upsweep::web {
namespace {

/// The request, a zero and its bytes; then the reply.
std::string message;

Json failure(ErrorCode code, std::string_view text) {
  constexpr std::array names = {"invalid_argument", "index_out_of_range", "unsupported",
                                "out_of_memory",    "device_lost",        "internal"};
  return {{"code", names[static_cast<std::size_t>(code)]}, {"message", text}};
}

Json reply_to(std::string_view text) {
  try {
    const std::size_t end = text.find('\0');
    const Json request = Json::parse(text.substr(0, end));
    return {
        {"value", answer(request.at("call").get<std::string>(), request, text.substr(end + 1))}};
  } catch (const Error& error) {
    return failure(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return failure(ErrorCode::out_of_memory, "WebAssembly ran out of memory");
  } catch (const std::exception& error) {
    return failure(ErrorCode::internal, error.what());
  }
}

}  // namespace

Json tensor_json(DType dtype, const Shape& shape, const Strides& strides) {
  Json json = {{"dtype", name_of(dtype)},
               {"shape", std::vector(shape.begin(), shape.end())},
               {"bytes", extent_in_memory(shape, strides) * bytes_of(dtype)}};
  if (!strides.empty()) json["strides"] = strides;
  return json;
}

extern "C" EMSCRIPTEN_KEEPALIVE char* reserve(std::size_t bytes) {
  message.assign(bytes, '\0');
  return message.data();
}

extern "C" EMSCRIPTEN_KEEPALIVE const char* exchange() {
  message = reply_to(message).dump(-1, ' ', false, Json::error_handler_t::replace);
  return message.c_str();
}

}  // namespace upsweep::web
