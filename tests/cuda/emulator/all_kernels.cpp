// Every kernel's source as host code, for the compiler's warnings and for clang-tidy.

#include "common/memory.cuh"
#include "reduce/in_order.cuh"
#include "reduce/tree.cuh"
#include "runtime/delay.cuh"
#include "scan/flip.cuh"
#include "scan/in_order.cuh"
#include "scan/tree.cuh"
#include "scatter/atomic.cuh"
#include "scatter/binned.cuh"
#include "scatter/direct.cuh"
#include "scatter/private.cuh"
#include "scatter/sorted.cuh"
