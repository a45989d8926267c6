# MPI on two workers
# mpirun starts a rank on each. Needs an image with Open MPI and OpenSSH.
form: mpi
name: hello-mpi
image: mpioperator/mpi-pi:openmpi
command: mpirun --allow-run-as-root hostname
workers: 2
cpu: 500m
memory: 256Mi
