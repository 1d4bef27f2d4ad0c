package wire

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"os"
	"time"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Identity is a hub's key and certificate.
type Identity struct{ certificate tls.Certificate }

// LoadIdentity reads the identity at path, and makes one if there is none.
func LoadIdentity(ctx context.Context, path string) (Identity, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		err = safefile.Update(ctx, path, 0o600, func(old []byte) (_ []byte, err error) {
			data = old
			if len(old) == 0 {
				data, err = newIdentity()
			}
			return data, err
		})
	}
	if err != nil {
		return Identity{}, err
	}
	certificate, err := tls.X509KeyPair(data, data)
	if err != nil {
		return Identity{}, fmt.Errorf("read the hub's key in %s: %w", path, err)
	}
	return Identity{certificate}, nil
}

// newIdentity returns a key and its certificate as PEM. Workers look only at the
// key, so no clock and no host name matters.
func newIdentity() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	self := &x509.Certificate{Subject: pkix.Name{CommonName: "overstory hub"}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(100, 0, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), err
}

// Pin returns what a worker knows this hub by.
func (i Identity) Pin() string { return pinOf(i.certificate.Leaf) }

func pinOf(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(sum[:])
}
