! Calls a module's procedure 100 times.
module solver
  real(8), volatile :: x = 1
contains
  subroutine relax()
    do i = 1, 500000
      x = x * 0.5d0 + 1
    end do
  end subroutine
end module

program app
  use solver
  do k = 1, 100
    call relax()
  end do
end program
