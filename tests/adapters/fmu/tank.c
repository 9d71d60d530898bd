/* A heated tank as an FMU, built for FMI 2 or (with -DFMI3) for FMI 3, with both interfaces.
 *
 *     capacity dT/dt = heat - loss (T - ambient), and the heater trips for good once T passes `trip`.
 *
 * A negative heat is an error. A heat of 666 crashes, and one of 999 never returns.
 */
#include <math.h>
#include <stdlib.h>

#ifdef FMI3
#include "fmi3Functions.h"
#define F(name) fmi3##name
#define COMPLAIN(tank, text) tank->log(NULL, fmi3Error, "error", text)
typedef fmi3Instance Handle;
typedef fmi3LogMessageCallback Log;
#else
#include "fmi2Functions.h"
#define F(name) fmi2##name
#define COMPLAIN(tank, text) tank->log(NULL, "tank", fmi2Error, "error", text)
typedef fmi2Component Handle;
typedef fmi2CallbackLogger Log;
#endif

enum { HEAT, T, RATE, LOSS, CAPACITY, AMBIENT, TRIP, TIME, MARGIN, COUNT };
typedef struct { double v[COUNT]; int tripped; Log log; } Tank;
typedef F(Status) Status;
typedef F(ValueReference) Reference;
#define V (((Tank *)h)->v)
#define OK F(OK)

static Handle made(Log log) {
    Tank *tank = malloc(sizeof(Tank));
    *tank = (Tank){{[T] = 20, [LOSS] = 2, [CAPACITY] = 100, [AMBIENT] = 20, [TRIP] = 1e9}, 0, log};
    return tank;
}
static double heat(Handle h) { return ((Tank *)h)->tripped ? 0 : V[HEAT]; }
static double rate(Handle h) { return (heat(h) - V[LOSS] * (V[T] - V[AMBIENT])) / V[CAPACITY]; }
static Status trip(Handle h) { ((Tank *)h)->tripped |= V[T] >= V[TRIP]; return OK; }
static Status step(Handle h, double seconds) {
    V[T] += rate(h) * (V[LOSS] ? -expm1(-seconds * V[LOSS] / V[CAPACITY]) * V[CAPACITY] / V[LOSS] : seconds);
    return trip(h);
}
static Status get(Handle h, const Reference *at, size_t count, double *values) {
    V[RATE] = rate(h);
    for (size_t i = 0; i < count; i++) values[i] = V[at[i]];
    return OK;
}
static Status set(Handle h, const Reference *at, size_t count, const double *values) {
    for (size_t i = 0; i < count; i++) V[at[i]] = values[i];
    if (V[HEAT] == 666) abort();
    while (*(volatile double *)&V[HEAT] == 999) {}
    if (V[HEAT] >= 0) return OK;
    COMPLAIN(((Tank *)h), "a heater cannot cool");
    return F(Error);
}

void F(FreeInstance)(Handle h) { free(h); }
Status F(ExitInitializationMode)(Handle h) { return OK; }
Status F(Terminate)(Handle h) { return OK; }
Status F(EnterEventMode)(Handle h) { return trip(h); }
Status F(EnterContinuousTimeMode)(Handle h) { return OK; }
Status F(SetTime)(Handle h, double time) { V[TIME] = time; return OK; }
Status F(SetContinuousStates)(Handle h, const double x[], size_t n) { V[T] = x[0]; return OK; }
Status F(GetContinuousStates)(Handle h, double x[], size_t n) { x[0] = V[T]; return OK; }
Status F(GetNominalsOfContinuousStates)(Handle h, double x[], size_t n) { x[0] = 1; return OK; }
Status F(GetEventIndicators)(Handle h, double z[], size_t n) { z[0] = V[T] - V[TRIP]; return OK; }
Status F(CompletedIntegratorStep)(Handle h, F(Boolean) final, F(Boolean) *event, F(Boolean) *end) {
    *event = *end = 0;
    return OK;
}

#ifdef FMI3
Handle fmi3InstantiateModelExchange(fmi3String name, fmi3String token, fmi3String resources, bool visible,
                                    bool logging, void *environment, Log log) { return made(log); }
Handle fmi3InstantiateCoSimulation(fmi3String name, fmi3String token, fmi3String resources, bool visible,
                                   bool logging, bool events, bool early, const Reference wanted[], size_t n,
                                   void *environment, Log log, fmi3IntermediateUpdateCallback update) {
    return made(log);
}
Status fmi3EnterInitializationMode(Handle h, bool a, double tolerance, double start, bool b, double stop) {
    return OK;
}
Status fmi3GetFloat64(Handle h, const Reference at[], size_t n, double v[], size_t m) { return get(h, at, n, v); }
Status fmi3SetFloat64(Handle h, const Reference at[], size_t n, const double v[], size_t m) {
    return set(h, at, n, v);
}
Status fmi3GetContinuousStateDerivatives(Handle h, double dx[], size_t n) { dx[0] = rate(h); return OK; }
Status fmi3GetNumberOfContinuousStates(Handle h, size_t *n) { *n = 1; return OK; }
Status fmi3GetNumberOfEventIndicators(Handle h, size_t *n) { *n = 1; return OK; }
Status fmi3UpdateDiscreteStates(Handle h, bool *again, bool *end, bool *a, bool *b, bool *planned, double *next) {
    *again = *end = *a = *b = *planned = 0;
    return OK;
}
Status fmi3DoStep(Handle h, double time, double seconds, bool final, bool *event, bool *end, bool *early,
                  double *reached) {
    *event = *end = *early = 0;
    return step(h, seconds);
}
#else
Handle fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String resources,
                       const fmi2CallbackFunctions *callbacks, fmi2Boolean visible, fmi2Boolean logging) {
    return made(callbacks->logger);
}
Status fmi2SetupExperiment(Handle h, int a, double tolerance, double start, int b, double stop) { return OK; }
Status fmi2EnterInitializationMode(Handle h) { return OK; }
Status fmi2GetReal(Handle h, const Reference at[], size_t n, double v[]) { return get(h, at, n, v); }
Status fmi2SetReal(Handle h, const Reference at[], size_t n, const double v[]) { return set(h, at, n, v); }
Status fmi2GetDerivatives(Handle h, double dx[], size_t n) { dx[0] = rate(h); return OK; }
Status fmi2NewDiscreteStates(Handle h, fmi2EventInfo *info) { *info = (fmi2EventInfo){0}; return OK; }
Status fmi2DoStep(Handle h, double time, double seconds, int final) { return step(h, seconds); }
#endif
