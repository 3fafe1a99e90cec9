#pragma once

/// Marks what the shared library exports. Everything else in it is hidden.
#if !defined(_WIN32)
#define UPSWEEP_API __attribute__((visibility("default")))
#elif defined(UPSWEEP_EXPORTING)
#define UPSWEEP_API __declspec(dllexport)
#else
#define UPSWEEP_API  // Only functions are exported, and the import library finds those by itself.
#endif

/// Marks a class that is thrown from the library, and so must have one identity in all programs.
#if !defined(_WIN32)
#define UPSWEEP_TYPE UPSWEEP_API
#else
#define UPSWEEP_TYPE  // Windows compares the names of types.
#endif
