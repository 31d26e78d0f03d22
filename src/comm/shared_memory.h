#pragma once

namespace nlptrain::comm {

/// Where /dev/shm is nearly full, moves Open MPI's shared memory to the job's temporary folder,
/// because it would refuse to start. Must come before MPI does.
void find_room_for_shared_memory();

}  // namespace nlptrain::comm
