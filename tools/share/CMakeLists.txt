# The profile is not put in /etc/apparmor.d: whether to load it is the administrator's choice.
install(FILES vguard.apparmor DESTINATION ${CMAKE_INSTALL_DATADIR}/vguard)
# systemd looks in lib, whatever CMAKE_INSTALL_LIBDIR is.
install(FILES vguard-mount@.service DESTINATION lib/systemd/system)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs)
foreach(page README.md CONTRIBUTING.md SECURITY.md LICENSE)
  install(FILES ${PROJECT_SOURCE_DIR}/${page} TYPE DOC)
endforeach()
