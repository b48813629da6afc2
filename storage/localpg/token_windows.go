package localpg

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

var createRestrictedToken = windows.NewLazySystemDLL("advapi32.dll").NewProc("CreateRestrictedToken")

// unprivilegedToken is the current user without the groups whose members PostgreSQL refuses to run as, which an
// elevated shell has. It is 0 for a user who is in none of them.
var unprivilegedToken = sync.OnceValues(func() (windows.Token, error) {
	groups, err := refusedGroups()
	if err != nil || len(groups) == 0 {
		return 0, err
	}
	token, err := tokenWithout(groups)
	if err != nil {
		return 0, fmt.Errorf("PostgreSQL does not run as an administrator, and giving up those rights failed (%w): use a shell that is not elevated", err)
	}
	return token, nil
})

// refusedGroups are those of them that this process is in.
func refusedGroups() (groups []windows.SIDAndAttributes, err error) {
	for _, kind := range []windows.WELL_KNOWN_SID_TYPE{windows.WinBuiltinAdministratorsSid, windows.WinBuiltinPowerUsersSid} {
		group, err := windows.CreateWellKnownSid(kind)
		if err != nil {
			return nil, err
		}
		member, err := windows.Token(0).IsMember(group)
		if err != nil {
			return nil, err
		}
		if member {
			groups = append(groups, windows.SIDAndAttributes{Sid: group})
		}
	}
	return groups, nil
}

func tokenWithout(groups []windows.SIDAndAttributes) (windows.Token, error) {
	const disableMaxPrivilege = 1
	var own, restricted windows.Token
	if err := windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ALL_ACCESS, &own); err != nil {
		return 0, err
	}
	defer func() { _ = own.Close() }()
	ok, _, err := createRestrictedToken.Call(uintptr(own), disableMaxPrivilege,
		uintptr(len(groups)), uintptr(unsafe.Pointer(&groups[0])), 0, 0, 0, 0, uintptr(unsafe.Pointer(&restricted)))
	if ok == 0 {
		return 0, err
	}
	if err := grantOwnObjects(restricted); err != nil {
		return 0, errors.Join(err, restricted.Close())
	}
	return restricted, nil
}

// grantOwnObjects lets the token's user open the pipes and processes that it creates. An administrator may do that only
// through the group that the token has lost.
func grantOwnObjects(token windows.Token) error {
	user, err := token.GetTokenUser()
	if err != nil {
		return err
	}
	rights, err := windows.SecurityDescriptorFromString("D:(A;;GA;;;SY)(A;;GA;;;BA)(A;;GA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return err
	}
	list, _, err := rights.DACL()
	if err != nil {
		return err
	}
	return windows.SetTokenInformation(token, windows.TokenDefaultDacl, (*byte)(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)))
}
