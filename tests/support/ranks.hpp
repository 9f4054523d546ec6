// Starts several ranks of a program on this machine.
#pragma once

#include "support/commands.hpp"

namespace gpuml::testing {

/// The start of a command. Skips the test without MPI.
inline std::string mpirun(int ranks) {
#ifndef GPUML_HAS_MPI
  missing("GPUML_REQUIRE_TOOLS", "MPI");
#endif
  return detail::concat(
      "timeout 300 mpirun --allow-run-as-root --oversubscribe --bind-to none -H localhost:8 -n ", ranks,
      " --mca btl self,vader --mca pml ob1 --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 ");
}

}  // namespace gpuml::testing
